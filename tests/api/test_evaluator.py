"""Whatever the order or the split, an evaluator gives what ``evaluate`` gives for files of the same data."""

import copy
import gc
import multiprocessing
import pickle
import sys
import threading
import tracemalloc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de

from helpers import (
    FIXTURES,
    FOUND,
    OPTIONS,
    TRUTH,
    added,
    box,
    counts,
    figures,
    lines_of,
    native,
    python,
    refusal,
    says,
    scenes,
    warned,
)
from reference import assert_same_as, coco_files, run_reference


def filled(names=TRUTH, **options):
    run = de.Evaluator(**options)
    for name in names:
        run.add(name, TRUTH[name], FOUND[name])
    return run


def in_shards(make, add, images, rng):
    """Shuffled over three evaluators, some images in two of them, and each sent through a pickle."""
    shards = [make() for _ in range(3)]
    for image in rng.sample(images, len(images)):
        for shard in rng.sample(shards, rng.randint(1, 2)):
            add(shard, image)
    first, *others = (pickle.loads(pickle.dumps(shard)) for shard in shards)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return first.merge(*others)


@settings(max_examples=50)
@given(scene=scenes(polygons=True), options=OPTIONS, rng=st.randoms(use_true_random=False), up_front=st.booleans())
def test_any_order_and_split_equals_evaluate(scene, options, rng, up_front, write):
    truth, found = (sorted(side, key=lambda line: line["image"]) for side in scene)
    files = write("gt.jsonl", truth), write("pred.jsonl", found)

    def add(run, lines):
        run.add(lines[0]["image"], *lines[up_front:])

    images = list(zip(truth, found, strict=True))
    run = in_shards(lambda: de.Evaluator(*files[:up_front], **options), add, images, rng)
    assert figures(run.result()) == figures(de.evaluate(*files, **options))


@settings(max_examples=40)
@given(data=st.data(), masks=st.booleans(), rng=st.randoms(use_true_random=False), up_front=st.booleans())
def test_equal_scores_follow_the_image_id_as_in_pycocotools(data, masks, rng, up_front, write):
    truth, results = data.draw(coco_files(masks=masks))
    labels = write("gt.json", truth)

    def add(run, image):
        ours, theirs = ([r for r in side if r["image_id"] == image["id"]] for side in (truth["annotations"], results))
        run.add(image["id"], *[ours, theirs][up_front:], width=image["width"], height=image["height"])

    geometry = "mask" if masks else "box"
    # Boxes that all happen to be under a pixel would be taken for normalised ones.
    options = {"geometry": geometry, "as_written": True}
    run = in_shards(lambda: de.Evaluator(*[labels][:up_front], **options), add, truth["images"], rng)
    reference, coco = run_reference(truth, results, "segm" if masks else "bbox"), run.result().coco
    if up_front:
        assert_same_as(reference, coco)
    assert coco.stats == pytest.approx(reference.stats, abs=1e-12)


@pytest.mark.parametrize(("hit", "stray", "ap"), [(9, 10, 1), (10, 9, 0.5), ("9", "10", 0.5), ("a", "b", 1)])
def test_of_equal_scores_the_lower_id_or_else_name_comes_first(hit, stray, ap):
    images = [(hit, [box()], [box(score=1)]), (stray, [], [box(score=1)])]
    for order in (images, images[::-1]):
        run = de.Evaluator()
        run.add_batch(*zip(*order, strict=True))
        assert (run.result().coco.ap, run.result().voc.map) == pytest.approx((ap, ap))


def test_with_the_truth_up_front_images_come_by_path_stem_or_id(write):
    images = [{"id": 7, "file_name": "val/a.jpg"}, {"id": 8, "file_name": "val/b.jpg"}, {"id": 9, "file_name": "c.jpg"}]
    records = [{"image_id": image["id"], "category_id": 1, "bbox": [0, 0, 10, 10]} for image in images]
    truth = write("gt.json", {"images": images, "annotations": records, "categories": [{"id": 1, "name": "nut"}]})
    for names in ([7, 8, 9], [np.int64(7), np.array([8]), 9], ["a", "b.png", "/data/c.jpg"], [7, "val/b.jpg", 9]):
        run = de.Evaluator(de.load(truth))
        run.add_batch(names, [{"boxes": [[0, 0, 10, 10]], "labels": [1]}] * 3)
        assert (counts(run.result().classes["nut"]), warned(run.result(), "misses")) == ((3, 0, 0), False)


def test_images_that_were_not_added_are_refused_until_it_is_said_what_they_are(write):
    run = de.Evaluator(write("gt.jsonl", native(TRUTH)))
    assert counts(run.result()) == (0, 0, 4)
    run.add("a.jpg", FOUND["a.jpg"])
    assert says(refusal(run.result), "1 image", "b.jpg", "--missing-images")
    run.add("b.jpg", predictions=None)
    assert counts(run.result()) == (2, 0, 2)
    for missing_images, misses in (("miss", 2), ("skip", 0)):
        run = de.Evaluator(write("gt.jsonl", native(TRUTH)), missing_images=missing_images)
        run.add("a.jpg", FOUND["a.jpg"])
        assert counts(run.result()) == (2, 0, misses)


def test_an_image_that_the_truth_lacks_is_refused_at_once_unless_allowed(write):
    truth = write("gt.jsonl", native(TRUTH))
    with pytest.raises(de.InputError, match=r"has no image 'z\.jpg'.*unknown_images"):
        de.Evaluator(truth).add("z.jpg", [])
    for unknown_images, false_alarms in (("background", 2), ("skip", 1)):
        run = de.Evaluator(truth, unknown_images=unknown_images)
        run.add_batch([*FOUND, "z.jpg"], [*FOUND.values(), FOUND["c.jpg"]])
        assert counts(run.result()) == (3, false_alarms, 1)


def test_a_result_can_be_taken_at_any_time_and_stays_as_it_was():
    run = filled(["a.jpg"])
    early = run.result()
    run.add("b.jpg", TRUTH["b.jpg"], FOUND["b.jpg"])
    assert (counts(early), counts(run.result())) == ((2, 0, 0), (3, 0, 1))
    assert run.result().to_dict() == run.result().to_dict()
    assert (len(run), repr(run)) == (2, "<Evaluator: 2 images, 3 predictions>")
    run.reset()
    assert (counts(run.result()), warned(run.result(), "No image has been added")) == ((0, 0, 0), True)
    run.add("a.jpg", TRUTH["a.jpg"], [])
    assert counts(run.result()) == (0, 0, 2)


@pytest.mark.parametrize("options", [{}, {"geometry": "mask"}, {"match": "optimal"}, {"gt_classes": ["a"]}])
def test_without_images_every_ratio_is_undefined(options, jit):
    result = de.Evaluator(jit=jit, **options).result()
    scalars = result.scalars()
    assert np.isnan([scalars[path] for path in ("precision", "recall", "f1", "roc.auc", "coco.ap", "voc.map")]).all()
    assert "No image has been added" in result._repr_html_()
    assert not de.gate(result, require=["fp<=0", "recall>0"])


@pytest.mark.parametrize("flag", ["gt_classes", "pred_classes"])
def test_one_list_of_names_serves_both_sides_before_each_class_has_an_object(flag):
    found = {"boxes": [[0, 0, 9, 9]] * 2, "labels": [0, 1]}
    result = added({"boxes": [[0, 0, 9, 9]], "labels": [0]}, found, **{flag: ["nut", "bolt"]}).result()
    assert {name: counts(own) for name, own in result.classes.items()} == {"nut": (1, 0, 0), "bolt": (0, 1, 0)}
    with pytest.raises(de.InputError, match="id 2"):
        added([box(label=0)], [box(label=2)], **{flag: ["nut", "bolt"]}).result()


@pytest.mark.parametrize(("ours", "theirs"), [(1, -1), ("15", "1.5")])
def test_numbers_that_differ_in_punctuation_are_other_classes(ours, theirs):
    assert counts(added([box(label=ours)], [box(label=theirs)]).result()) == (0, 1, 1)


def test_masks_of_the_wrong_size_are_refused_at_once_if_they_are_scored():
    small, large, run = np.ones((1, 5, 5), bool), np.ones((1, 6, 7), bool), de.Evaluator()
    for sides, size in (((small, large), {}), (([], large), {"width": 5, "height": 5})):
        with pytest.raises(de.InputError, match=r"'a'.*5x5 and 7x6"):
            run.add("a", *sides, **size)
    run.add("a", *({"boxes": [[0, 0, 5, 5]], "masks": masks} for masks in (small, large)))
    assert run.result().tp == 1


def test_a_batch_takes_sizes(tmp_path):
    run = de.Evaluator()
    run.add_batch(["a", "b"], [[], []], [[de.Detections.from_boxes([], "xyxy")], []], width=np.array([4, 5]), height=6)
    run.truth.save(tmp_path / "gt.jsonl")
    assert [(line["width"], line["height"]) for line in lines_of(tmp_path / "gt.jsonl")] == [(4, 6), (5, 6)]


def test_an_image_may_come_again_only_with_the_same_contents():
    run = filled()
    run.add("./a.jpg", TRUTH["a.jpg"], FOUND["a.jpg"])
    with pytest.raises(de.InputError, match=r"'a\.jpg' was added before.*reset\(\)"):
        run.add("a.jpg", TRUTH["a.jpg"], FOUND["b.jpg"])
    assert counts(run.result()) == (3, 1, 1)


@pytest.mark.parametrize("second", [("a.jpg", [], []), ("d.jpg", [], [box()]), ("e.jpg", [box(5, 5, 0, 0)], [])])
def test_a_batch_is_kept_whole_or_not_at_all(second):
    run = filled()
    with pytest.raises(de.InputError):
        run.add_batch(*zip(("d.jpg", [], []), second, strict=True))
    assert len(run) == 3


def test_padding_counts_once_and_copies_that_differ_are_refused():
    assert (
        filled(["a.jpg", "c.jpg"]).merge(filled(["b.jpg", "a.jpg"])).result().to_dict() == filled().result().to_dict()
    )
    other = de.Evaluator()
    other.add("a.jpg", TRUTH["a.jpg"], [])
    other.add("new.jpg", [], [])
    run = filled()
    assert says(refusal(run.merge, other), "different copies of 1 image ('a.jpg')", "unique")
    assert (counts(run.result()), len(run), len(other)) == ((3, 1, 1), 3, 2)
    first, second = de.Evaluator(as_written=True), de.Evaluator(as_written=True)
    first.add("a.jpg", [box()], [box()])
    second.add("a.jpg", [box()], [])
    assert counts(first.merge(second).result()) == (1, 0, 0)


def test_evaluators_of_other_options_or_truth_do_not_merge(write):
    truth, other = write("gt.jsonl", native(TRUTH)), write("other.jsonl", native(FOUND))
    for run, stranger, message in (
        (filled(), filled(iou=0.7), "differ in iou: 0.5 and 0.7"),
        (de.Evaluator(truth), de.Evaluator(other), "same truth"),
        (de.Evaluator(truth), filled(), "same truth"),
        (filled(), [filled()], r"merge\(\*evaluators\)"),
    ):
        with pytest.raises(de.InputError, match=message):
            run.merge(stranger)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.add("a.jpg", []), r"add\(name, truth, predictions\)"),
        (lambda run: run.add(None, [], []), "name is None"),
        (lambda run: run.add([box()], [], []), "Give its path or a whole number"),
        (lambda run: run.add("a.jpg", [], [box(x2=np.nan)]), "'a.jpg', the detector's output: object 1"),
        (lambda run: run.add("a.jpg", np.ones((1, 4)), []), "'a.jpg', the truth: .*box_format"),
        (lambda run: run.add("a.jpg", [], [], width=5), "width 5 and the height None"),
        (lambda run: de.Evaluator(5), "Expected a path"),
        (lambda run: run.add_batch("ab", [[], []], [[], []]), "names"),
        (lambda run: run.add_batch(["a", "b"], [[]], [[], []]), "2 names, 1 truth and the predictions of 2 images"),
    ],
)
def test_bad_calls_say_what_to_do(call, message):
    with pytest.raises(de.InputError, match=message):
        call(de.Evaluator())


def test_a_box_format_that_the_truths_file_needs_is_not_forced_on_a_dict(write):
    found = {"boxes": np.array([[10, 10, 30, 30]]), "labels": ["nut"]}
    run = de.Evaluator(write("labels/a.txt", "nut 10 10 20 20\n").parent, box_format="xywh")
    with pytest.raises(de.InputError, match=r"Detections\.from_boxes"):
        run.add("a", found)
    run.add("a", de.Detections.from_boxes(found["boxes"], "xyxy"))
    assert run.result().sweep.f1_auc == 1


def test_a_dict_in_another_box_format_than_stated_gets_a_warning(write):
    corners = {f"{k}.jpg": [100 + 9 * k, 100, 120 + 9 * k, 130] for k in range(20)}
    run = de.Evaluator(write("gt.jsonl", native({name: [box(*c)] for name, c in corners.items()})), box_format="xywh")
    run.add_batch(list(corners), [{"boxes": [numbers]} for numbers in corners.values()])
    assert warned(run.result(), "xyxy")


def test_options_are_checked_at_once():
    with pytest.raises(TypeError, match="min_score"):
        de.Evaluator(minscore=1)
    with pytest.raises(de.InputError, match="iou="):
        de.Evaluator(iou=50)


def test_it_keeps_copies_and_none_of_the_callers_objects():
    boxes, scores, objects = np.array([[0.0, 0, 10, 10]]), np.ones(1), [box(tags=["x"])]
    before, run = copy.deepcopy(objects), de.Evaluator()
    run.add("a", objects, {"boxes": boxes, "scores": scores})
    assert objects == before
    boxes += 50
    objects[0]["xyxy"][2], objects[0]["tags"][0] = 1, "y"
    alive = weakref.ref(boxes), weakref.ref(scores)
    del boxes, scores
    assert (counts(run.result()), run.truth.attributes["tags"][0]) == ((1, 0, 0), ["x"])
    assert [reference() for reference in alive] == [None, None]


def test_it_holds_little_more_than_the_numbers():
    rng, run = np.random.default_rng(0), de.Evaluator(box_format="xywh")
    run.add("first", [], rng.random((1, 4)))
    tracemalloc.start()
    for image in range(200):
        run.add(image, [], {"boxes": rng.random((100, 4)), "scores": rng.random(100), "labels": np.arange(100)})
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1.3 * 200 * 100 * 6 * 8


def test_memory_and_threads_stay_flat_over_epochs():
    rng, run = np.random.default_rng(0), de.Evaluator(box_format="xywh", jit="on")

    def after(epochs):
        for _ in range(epochs):
            run.reset()
            for image in range(3):
                found = de.Detections.from_boxes(rng.random((300, 4)), "xywh", scores=rng.random(300))
                run.add(image, rng.random((3, 4)), found)
            assert run.result().scalars()["tp"] <= 9
        gc.collect()
        return tracemalloc.get_traced_memory()[0], threading.active_count()

    after(2)
    tracemalloc.start()
    (early, threads), (late, threads_later) = after(5), after(95)
    tracemalloc.stop()
    # Less than what two epochs add.
    assert (late - early < 2 * 900 * 40, threads_later) == (True, threads)


def test_threads_may_add_merge_pickle_and_read_at_once():
    run, switch = filled(), sys.getswitchinterval()

    def work(image):
        for _ in range(2):
            run.add(image // 2, [box(label="qr")], [box(label="qr")])
        if image % 200 == 0:
            assert pickle.loads(pickle.dumps(run)).merge(run).result().fn == run.result().fn == 1

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(1000)))
    finally:
        sys.setswitchinterval(switch)
    assert counts(run.result()) == (503, 1, 1)


def _add_and_judge(run):
    run.add("c.jpg", TRUTH["c.jpg"], FOUND["c.jpg"])
    return run, counts(run.result())


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_goes_on_after_a_compiled_run(method):
    run = filled(["a.jpg", "b.jpg"], jit="on", threads=2)
    assert counts(run.result()) == (3, 0, 1)
    with multiprocessing.get_context(method).Pool(1) as pool:
        returned, in_child = pool.apply_async(_add_and_judge, [run]).get(120)
    assert counts(run.merge(returned).result()) == in_child == (3, 1, 1)


def test_a_result_serves_gates_comparisons_overlays_and_files(tmp_path):
    faces = FIXTURES / "faces"
    files, run = (faces / "truth.jsonl", faces / "viola_jones.jsonl"), de.Evaluator(images=faces / "images")
    for truth, found in zip(*map(lines_of, files), strict=True):
        run.add(truth["image"], truth, found)
    from_files = de.evaluate(*files, images=faces / "images")
    de.gate(from_files, baseline=tmp_path / "baseline.json", update=True)
    assert de.gate(run.result(), baseline=tmp_path / "baseline.json")
    assert de.compare(from_files, run.result(), resamples=100).runs
    assert run.result().overlay("faces-07").tobytes() == from_files.overlay("faces-07").tobytes()
    run.truth.save(tmp_path / "gt.jsonl"), run.predictions.save(tmp_path / "pred.jsonl")
    assert figures(de.evaluate(tmp_path / "gt.jsonl", tmp_path / "pred.jsonl")) == figures(from_files)


def test_importing_and_adding_load_nothing_heavy():
    program = """if True:
        import sys, detect_eval as de
        de.Evaluator(box_format="xywh").add("a", [[0, 0, 1, 1]], ())
        import detect_eval.integrations.torch_distributed
        print({"numba", "matplotlib", "torch", "dask", "distributed", "pandas", "cv2"} & set(sys.modules))"""
    assert python("-c", program).stdout == "set()\n"
