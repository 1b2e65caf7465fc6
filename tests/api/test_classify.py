"""``classify`` against scikit-learn, and on labels and files as people write them."""

import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import detect_eval as de

from helpers import counts, run, warned

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RATIOS = ("precision", "recall", "f1")


def close(value):
    return pytest.approx(value, abs=1e-12, nan_ok=True)


@st.composite
def two_classes(draw):
    """Scores that often tie, also with the threshold, and reach 0 and 1."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 40))
    truth = (rng.random(count) < draw(st.sampled_from([0, 0.2, 0.5, 0.5, 0.8, 1]))).astype(int)
    return truth, np.clip(rng.normal(0.35 + 0.3 * truth, 0.3), 0, 1).round(draw(st.sampled_from([1, 9])))


def by_scikit_learn(truth, pred, beta=1):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(truth, pred, labels=[0, 1])
    options = {"zero_division": np.nan}
    tpr, tnr = (metrics.recall_score(truth, pred, pos_label=label, **options) for label in (1, 0))
    return {
        **{
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "tn": tn,
            "recall": tpr,
            "tpr": tpr,
            "tnr": tnr,
            "fpr": 1 - tnr,
            "fnr": 1 - tpr,
        },
        "accuracy": metrics.accuracy_score(truth, pred),
        "precision": metrics.precision_score(truth, pred, **options),
        "f1": metrics.f1_score(truth, pred, **options),
        "fbeta": metrics.fbeta_score(truth, pred, beta=beta, **options),
    }


@given(
    examples=two_classes(),
    threshold=st.sampled_from([0, 0.3, 0.5, 1]),
    strict=st.booleans(),
    beta=st.sampled_from([0.5, 2]),
)
def test_two_classes(examples, threshold, strict, beta):
    truth, score = examples
    pred = (score > threshold if strict else score >= threshold).astype(int)
    expected = by_scikit_learn(truth, pred, beta)
    result = de.classify(truth, score=score, threshold=threshold, strict=strict, beta=beta)
    later = de.classify(truth, score=score, strict=strict, beta=beta).at(threshold)
    for figures in (result, later, de.classify(truth, pred=pred, beta=beta)):
        assert {name: getattr(figures, name) for name in expected} == close(expected)
    assert result.confusion.matrix == metrics.confusion_matrix(truth, pred, labels=[0, 1]).tolist()
    assert result.log_loss == close(metrics.log_loss(truth, score, labels=[0, 1]))
    json.dumps(result.to_dict(), allow_nan=False)


@given(examples=two_classes(), strict=st.booleans(), scale=st.sampled_from([1, 50]))
def test_the_roc_and_the_pr_curve(examples, strict, scale):
    truth, score = examples[0], (examples[1] - 0.5) * scale
    result = de.classify(truth, score=score, threshold=0, strict=strict)
    if truth.min() == truth.max():
        assert math.isnan(result.roc.auc) and math.isnan(result.roc.tpr_at(0.5))
        return
    fpr, tpr, thresholds = metrics.roc_curve(truth, score, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(truth, score)
    assert np.array_equal([result.roc.fpr, result.roc.tpr], [fpr, tpr])
    assert strict or np.array_equal(result.roc.threshold[1:], thresholds[1:])
    assert np.array_equal([result.pr.precision, result.pr.recall], [precision[-2::-1], recall[-2::-1]])
    assert result.roc.auc == close(metrics.roc_auc_score(truth, score))
    assert result.pr.ap == close(metrics.average_precision_score(truth, score))
    assert result.roc.tpr_at(0.25) == tpr[fpr <= 0.25].max()


@settings(max_examples=25)
@given(
    examples=two_classes(),
    strict=st.booleans(),
    best=st.sampled_from(["f1", "recall", "accuracy"]),
    least=st.sampled_from([0, 0.7, 1]),
)
def test_the_sweep_and_its_best_threshold(examples, strict, best, least):
    truth, score = examples[0], examples[1].round(1)
    result = de.classify(truth, score=score, strict=strict, best=best, limit=f"precision>={least}")
    sweep = result.sweep
    assert sweep.threshold[int(strict) :].tolist() == sorted(set(score))
    points = {t: by_scikit_learn(truth, (score > t if strict else score >= t).astype(int)) for t in sweep.threshold}
    for name in points[sweep.threshold[0]]:
        assert getattr(sweep, name) == close([point[name] for point in points.values()])
    allowed = [point[best] for point in points.values() if point["precision"] >= least and not math.isnan(point[best])]
    assert getattr(result.best, best) == close(max(allowed, default=math.nan))
    if allowed:
        assert vars(result.best) == close(points[result.best.threshold] | {"threshold": result.best.threshold})


@settings(max_examples=50)
@given(seed=st.integers(0, 2**32), classes=st.integers(3, 12), count=st.integers(1, 60))
def test_many_classes(seed, classes, count):
    rng = np.random.default_rng(seed)
    truth, table = rng.integers(0, classes, count), rng.integers(0, 4, (count, classes)) + np.eye(classes)[0] / 4
    table /= table.sum(axis=1, keepdims=True)
    pred, labels = table.argmax(axis=1), list(range(classes))
    result = de.classify(truth, score=table, beta=2, as_written=0 not in truth)
    for kind in ("micro", "macro", "weighted"):
        expected = metrics.precision_recall_fscore_support(truth, pred, average=kind, zero_division=0)[:3]
        assert [getattr(getattr(result, kind), name) for name in RATIOS] == close(expected)
        assert getattr(result, kind).fbeta == close(
            metrics.fbeta_score(truth, pred, beta=2, average=kind, zero_division=0)
        )
    matrices = metrics.multilabel_confusion_matrix(truth, pred).tolist()
    assert [[[c.tn, c.fp], [c.fn, c.tp]] for c in result.classes.values()] == matrices
    assert result.micro.tn == metrics.multilabel_confusion_matrix(truth, pred, labels=labels)[:, 0, 0].sum()
    assert result.accuracy == close(metrics.accuracy_score(truth, pred))
    assert result.confusion.matrix == metrics.confusion_matrix(truth, pred, labels=labels).tolist()
    assert result.log_loss == close(metrics.log_loss(truth, table, labels=labels))
    if len(set(truth)) == classes:
        assert result.roc.auc == close(metrics.roc_auc_score(truth, table, multi_class="ovr"))
        assert result.pr.ap == close(metrics.average_precision_score(np.eye(classes)[truth], table))
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_means_over_curves_leave_out_a_class_without_examples():
    # Column a ranks both of its examples first. Column b ranks one first, and the other last.
    scores = {"a": [0.6, 0.5, 0.1, 0.4], "b": [0.3, 0.4, 0.8, 0.2], "c": [0.1, 0.1, 0.1, 0.4]}
    result = de.classify(["a", "a", "b", "b"], score=scores)
    assert (result.roc.auc, result.roc.tpr_at(0), result.pr.ap) == ((1 + 0.5) / 2, (1 + 0.5) / 2, (1 + 0.75) / 2)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, int])
def test_log_loss_is_finite_at_zero_and_one(kind):
    sure = np.array([0, 1], kind)
    assert de.classify([0, 1], score=sure).log_loss == pytest.approx(0, abs=1e-15)
    assert de.classify([1, 0], score=sure).log_loss == pytest.approx(52 * math.log(2))


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"score": [-2, 3], "threshold": 0}, "no probabilities, as they run from -2 to 3"),
        ({"score": [[0.9, 0.9], [0.1, 0.9]]}, "add up to 1.8"),
        ({"pred": [0, 1]}, "no scores"),
    ],
)
def test_log_loss_is_left_out_with_a_reason(given, why):
    result = de.classify([0, 1], **given)
    report = result.to_dict()
    assert ("log_loss" in report, report["accuracy"]) == (False, 1)
    assert why in report["left_out"]["log_loss"]
    with pytest.raises(de.InputError, match=why):
        _ = result.log_loss


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        *[(no, yes, None) for no, yes in [(0, 1), (0.0, 1.0), (False, True), (-1, 1), (2, 1), ("0.0", "1,0")]],
        *[(no, yes, None) for no, yes in [("FALSE", " True"), ("No", "yes"), ("N", "Y"), ("negative", "Positive")]],
        *[("ham", "spam", "Spam"), (1, 0, 0), ("yes", "no", False), (3, 7, "7"), ("B", "M", "m"), (b"a", b"b", "b")],
    ],
)
def test_labels_as_people_write_them(no, yes, positive):
    truth = [yes, yes, yes, no, no]
    by_score = de.classify(truth, score=[1, 0, 0, 1, 1], positive=positive)
    by_pred = de.classify(np.array(truth), pred=[yes, no, no, yes, yes], positive=positive)
    assert counts(by_score) == counts(by_pred) == (1, 2, 2)
    assert by_score.warnings == by_pred.warnings == []


def test_spellings_of_one_class_are_joined():
    assert counts(de.classify(["yes", "No", "TRUE"], pred=[1, 0, 0])) == (1, 0, 1)
    words = de.classify(["cat", "Cat", "dog", "owl"], pred=["CAT", "\uff43\uff41\uff54", "dog", "dog"])
    assert (words.accuracy, warned(words, "letter case")) == (0.75, True)
    assert list(de.classify(["a", "A", "n", "y"], pred=["A", "A", "n", "y"]).classes) == ["A", "a", "n", "y"]
    assert list(de.classify([-1, 0, 1], pred=[-1, 0, 0]).classes) == ["-1", "0", "1"]


def test_doubtful_classes_warn():
    assert warned(de.classify(["ham", "spam"], pred=["ham", "ham"]), "positive=")
    assert warned(de.classify(["ham", "ham.", "egg"], pred=["ham", "ham", "egg"]), "punctuation", "'ham.'")
    assert warned(de.classify([0, 1, "Total"], pred=[0, 1, 1]), "third class, 'Total'")
    assert de.classify([-1, 0, 1], pred=[-1, 0, 1]).warnings == []
    assert warned(de.classify(["ham", "spam", "egg"], pred=["ham", "spm", "egg"]), "never has", "'spm'")


def test_a_positive_class_among_many_stands_against_the_rest():
    truth, table = ["a", "b", "c", "b"], {"c": [0.1, 0.5, 0.5, 0], "a": [0.5, 0.1, 0.3, 0.7], "b": [0.4, 0.4, 0.2, 0.3]}
    for score in (table, table["b"]):
        result = de.classify(truth, score=score, positive="b", threshold=0.4)
        assert (counts(result), result.tn, result.roc.auc, result.confusion.classes) == (
            (1, 1, 1),
            1,
            0.625,
            ["not b", "b"],
        )
    assert counts(de.classify(truth, pred=["b", "b", "b", "a"], positive="b")) == (1, 2, 1)


def test_two_columns_of_probabilities_are_one_score_and_two_of_logits_are_not():
    assert de.classify([0, 1], score=[[0.8, 0.2], [0.6, 0.4]]).best.threshold == 0.4
    assert counts(de.classify([0, 1], score=[[9, 7], [-3, -1]])) == (1, 0, 0)


def test_the_columns_of_an_array_are_never_guessed_in_silence():
    assert de.classify([1.5, 2.5, 10], score=np.eye(3)).accuracy == 1
    assert de.classify(["no", "Yes"], score=np.eye(2)).accuracy == 1
    assert warned(de.classify([0, 1], score=[[5, 3], [-2, 0]]), "softmax")
    with pytest.raises(de.InputError, match="sort in two ways"):
        de.classify(list(map(str, range(12))), score=np.eye(12))


def test_one_column_for_another_class_than_the_positive_one(write):
    path, flags = write("a.csv", "pet,p_cat\ncat,0.9\ndog,0.1\n"), ("--truth", "pet", "--score")
    assert report_of(path, *flags, "cat=p_cat")["accuracy"] == 1
    assert report_of(path, *flags, "p_cat", "--positive", "cat")["warnings"] == []
    assert run("classify", path, *flags, "cat=p_cat", "--positive", "dog").exit_code == 2


def test_examples_of_which_none_is_positive():
    result = de.classify(["ham", "ham"], score=[0.9, 0.1], positive="spam")
    assert (result.fp, result.tn, warned(result, "not among")) == (1, 1, True)


def test_the_strict_threshold_that_lets_everything_through_is_round():
    assert de.classify([1, 1, 0], score=[0.2, 0.9, 0.5], strict=True).best.threshold == 0


def test_the_strict_threshold_lies_below_a_score_too_large_to_take_one_from():
    result = de.classify([1, 1, 0], score=[1e17, 3e17, 2e17], threshold=0, strict=True)
    assert counts(result.best) == counts(result.at(result.best.threshold)) == (2, 1, 0)


def test_a_result_can_be_pickled_and_keeps_no_hold_on_its_inputs():
    score = np.array([0.2, 0.7])
    result = de.classify([0, 1], score=score)
    score[:] = 0
    assert counts(pickle.loads(pickle.dumps(result)).at(0.6)) == (1, 0, 0)


def test_a_matrix_of_too_many_classes_is_left_out():
    result = de.classify(range(3000), pred=np.arange(3000))
    assert (result.accuracy, "confusion" in result.left_out) == (1, True)


@pytest.mark.parametrize(
    ("truth", "given", "words"),
    [
        ([0, 1], {}, "either"),
        ([0, 1], {"score": [0, 1], "pred": [0, 1]}, "either"),
        ([], {"pred": []}, "empty"),
        ("file.csv", {"pred": [1]}, "Give a list"),
        ([0, 1], {"pred": [0]}, "2 examples and pred has 1"),
        ([0, None], {"pred": [0, 1]}, r"truth\[1\].*no value"),
        (["cat", math.nan], {"pred": [0, 1]}, r"truth\[1\].*no value"),
        ([0, 1], {"pred": ["0", "NA"]}, r"pred\[1\].*'NA'"),
        ([[0, 1], [1, 0]], {"pred": [0, 1]}, "argmax"),
        ([0, 1], {"pred": [0.2, 0.9]}, r"pred\[0\].*score="),
        ([0, 1], {"score": [0.2, math.nan]}, r"score\[1\] is nan"),
        ([0, 1], {"score": ["low", "high"]}, "must hold numbers"),
        (["ham", "spam"], {"score": [0, 1]}, "positive="),
        ([0, 1, 2], {"score": [0, 1, 1]}, "positive="),
        (["ham", "spam"], {"score": [0, 1], "positive": "spm"}, "Did you mean 'spam'"),
        (["a", "b"], {"score": np.eye(3)[:2]}, "3 columns"),
        (["cat", "dog"], {"score": {"cat": [1, 0], "dgo": [0, 1]}}, "None is for 'dog'"),
        ([0, 1], {"pred": [0, 1], "threshold": 0.3}, "score="),
        ([0, 1, 2], {"score": np.eye(3), "limit": "recall>0"}, "positive="),
        ([0, 1], {"score": [0, 1], "threshold": math.inf}, "finite"),
    ],
)
def test_bad_input(truth, given, words):
    with pytest.raises(de.InputError, match=words):
        de.classify(truth, **given)


CSV = "id,is sick,risk\n1,1,0.9\n2,0,0.75\n3,1,0.25\n4,0,0.1\n5,0,0.2\n"
FLAGS = "--truth", "is sick", "--score", "risk"


def report_of(path, *flags):
    done = run("classify", path, *flags, "--json", "-")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n,,\n").rstrip(),
        CSV.replace("\n", ",\n"),
        CSV.replace("risk", "risk,"),
        CSV.replace(",", " , "),
        CSV.replace(",", "|"),
        CSV.replace("is sick", "is_sick").replace(",", "   "),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        CSV.replace("0.", '"0,')
        .replace("9\n", '9"\n')
        .replace("5\n", '5"\n')
        .replace("1\n", '1"\n')
        .replace("2\n", '2"\n'),
        CSV.upper(),
        f"```csv\n{CSV}```\n",
        "Ward 3: risk, by patient\n\n" + CSV,
        "# exported\n# " + CSV + "# end\n",
        CSV.replace("4,0", "id,is sick,risk\n4,0"),
        CSV.replace("0.75", "7.5E-01").replace("1,1,", '"one, and\nmore",1.0,'),
    ],
)
def test_a_file_as_people_save_it_gives_the_figures_of_its_numbers(content, write):
    expected = de.classify([1, 0, 1, 0, 0], score=[0.9, 0.75, 0.25, 0.1, 0.2]).to_dict()
    assert report_of(write("a.csv", content), *FLAGS) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("id,is sick,risk\n", "no rows"),
        (CSV.replace("risk", "risks"), "no column 'risk'. It has 'id', 'is sick', 'risks'. Did you mean 'risks'?"),
        (CSV.replace("id", "risk"), "2 columns called 'risk'"),
        (CSV.replace("0.75", "0,75"), "line 3: the row has 4 cells"),
        (CSV.replace(",0.75", ""), "line 3: the row has 2 cells"),
        (CSV.replace("0.75", ""), "line 3: the column 'risk' has ''"),
        (CSV.replace("0.75", "75 pc"), "line 3: the column 'risk' has '75 pc'"),
        (CSV.replace("0.75", "NaN"), "line 3: the column 'risk' has 'NaN'"),
        (CSV.replace("0.75", '"1,000"'), "line 3: the column 'risk' has '1,000'"),
        ('is sick,risk\n1,"1,200"\n0,950\n', "line 2: the column 'risk' has '1,200'"),
        ("is sick,risk\n1,1\n#N/A,\n", "line 3"),
        (CSV.replace("2,0,", "2,,"), "line 3: the column 'is sick' has no value"),
        ('is sick,risk,note\n1,1,ok\n0,0,"5 inch\n1,0,ok\n', "line 3: not valid CSV (a quote is never closed)"),
    ],
)
def test_a_bad_file_is_status_2_with_the_line_and_the_cause(content, words, write):
    done = run("classify", write("a.csv", content), *FLAGS)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "a.csv" in done.stderr and words in done.stderr


@pytest.mark.parametrize(
    ("header", "scores"),
    [
        ("dog,cat,car", ["car", "dog", "cat"]),
        ("p_dog,p_cat,p_car", ["p_dog,p_car,p_cat"]),
        ("P(Dog),P(Cat),P(Car)", ["P(Dog)", "P(Cat)", "P(Car)"]),
        ("p=dog,p=cat,p=car", ["p=dog", "p=cat", "p=car"]),
        ("x,y,z", ["dog=x", "car=z", "cat=y"]),
    ],
)
def test_columns_of_scores_find_their_classes(header, scores, write):
    path = write("a.csv", f"kind,{header}\ndog,.5,.3,.2\ncat,.1,.8,.1\ncar,.6,.15,.25\n")
    report = report_of(path, "--truth", "kind", *(part for score in scores for part in ("--score", score)))
    assert (report["log_loss"], report["warnings"]) == (close(-math.log(0.5 * 0.8 * 0.25) / 3), [])


def test_the_summary_and_the_plots_keep_users_text_as_text(write, tmp_path):
    names = ["$\\bad{$", "_[bold]x", "\x1b[2Jy"]
    path = write("a.csv", "t,a,b,c\n" + "".join(f"{name},.2,.3,.5\n" for name in names))
    scores = [f"--score={name}={column}" for name, column in zip(names, "abc", strict=True)]
    done = run("classify", path, "--truth", "t", *scores, "--out", tmp_path / "out")
    assert "_[bold]x" in done.stdout and "\\x1b[2Jy" in done.stdout
    assert sorted(plot.stem for plot in (tmp_path / "out").iterdir()) == ["confusion", "pr", "roc"]
    done = run("classify", path, "--truth", "t", "--score", "a", "--positive", names[0], "--out", tmp_path / "out")
    assert "--threshold 0.2 gives the best f1" in done.stdout
    assert sorted(plot.stem for plot in (tmp_path / "out").iterdir()) == ["confusion", "pr", "roc", "sweep"]
