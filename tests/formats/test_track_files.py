"""One scene of tracks in every format. Its boxes move so fast that none overlaps its place in the next frame."""

import json

import pytest

import detect_eval as de

from helpers import lines_of, read_as, refusal, says

WIDTH, HEIGHT, LENGTH = 400, 200, 4
SEQUENCES = ("east", "west")
FRAMES = range(1, LENGTH + 1)
# A frame from 1, an id and xywh. The first object changes its id at frame 3, and the second is missed at frame 2.
TRUTH = [(frame, track, 50 * frame, 60 * track, 20, 40) for frame in FRAMES for track in (1, 2)]
FOUND = [(f, 9 if (t, f > 2) == (1, True) else t + 4, *box) for f, t, *box in TRUTH if (f, t) != (2, 2)]


def check(result, sequences=2):
    """Of 8 true boxes a sequence, 7 are found, and 2 + 3 of those by the id that follows each track longest."""
    tracks = result.tracks
    assert (tracks.id_switches, tracks.fragmentations) == (sequences, sequences)
    assert (tracks.mota, tracks.idf1) == pytest.approx((6 / 8, 2 * 5 / 15))


def mot(rows, end="1,-1,-1,-1"):
    return "".join(f"{','.join(map(str, row))},{end}\n" for row in rows)


def lines(rows, sequences=SEQUENCES, first=1, key="track", id=lambda id: id, image=None, **more):
    return [
        {
            **({"image": image(sequence, frame)} if image else {}),
            **({"sequence": sequence} if sequence else {}),
            "frame": frame - 1 + first,
            "width": WIDTH,
            "height": HEIGHT,
            "objects": [{"xywh": box, key: id(track), **more} for own, track, *box in rows if own == frame],
        }
        for sequence in sequences
        for frame in sorted({row[0] for row in rows})
    ]


def shape(frame, x=0, y=0, width=9, height=9, *, outside=0, keyframe=1, more="", inside=""):
    corners = f'xtl="{x}" ytl="{y}" xbr="{x + width}" ybr="{y + height}"'
    return (
        f'<box frame="{frame}" keyframe="{keyframe}" outside="{outside}" occluded="1" {corners} {more}>{inside}</box>\n'
    )


def track(shapes, id=0, label="person", more=""):
    return f'<track id="{id}" label="{label}" {more}>\n{"".join(shapes)}</track>\n'


def cvat_tracks(rows, number=lambda frame: frame - 1, more=""):
    def shapes(id):
        own = {frame: box for frame, other, *box in rows if other == id}
        shown = {frame: shape(number(frame), *box, keyframe=frame % 2) for frame, box in own.items()}
        gone = {frame + 1: shape(number(frame + 1), outside=1) for frame in own if frame < LENGTH}
        return [text for _, text in sorted((gone | shown).items())]

    return "".join(track(shapes(id), id, more=more) for id in sorted({row[1] for row in rows}))


def task(name="clip", size=LENGTH, start=0, step=1, id=1, subset="default", tag="task"):
    return (
        f"<{tag}><id>{id}</id><name>{name}</name><size>{size}</size><subset>{subset}</subset><start_frame>{start}"
        f"</start_frame><stop_frame>{start + (size - 1) * step}</stop_frame><frame_filter>{f'step={step}' * (step > 1)}"
        f"</frame_filter><original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size></{tag}>"
    )


def cvat(tracks, meta=None):
    return f"<annotations><version>1.1</version><meta>{task() if meta is None else meta}</meta>\n{tracks}</annotations>"


def yolo(rows, name, score=""):
    files = {}
    for frame, id, x, y, width, height in rows:
        box = f"{(x + width / 2) / WIDTH} {(y + height / 2) / HEIGHT} {width / WIDTH} {height / HEIGHT}"
        files[name(frame)] = files.get(name(frame), "") + f"0 {box}{score} {id}\n"
    return files


def flat(rows, first):
    keys = ("tracker_id", "x", "y", "w", "h")
    return [
        {"video": f"{name}.mp4", "frame_index": frame - 1 + first, **dict(zip(keys, rest, strict=True))}
        for name in SEQUENCES
        for frame, *rest in rows
    ]


def csv(records):
    return "".join(f"{','.join(map(str, row))}\n" for row in [records[0], *(own.values() for own in records)])


def coco(rows):
    videos = list(enumerate(SEQUENCES, start=1))
    return {
        "videos": [{"id": id, "name": name} for id, name in videos],
        "images": [
            {
                "id": 10 * id + f,
                "file_name": f"{f}.jpg",
                "video_id": id,
                "frame_id": f - 1,
                "width": WIDTH,
                "height": HEIGHT,
            }
            for id, _ in videos
            for f in FRAMES
        ],
        "annotations": [
            {"image_id": 10 * id + frame, "bbox": box, "instance_id": own}
            for id, _ in videos
            for frame, own, *box in rows
        ],
    }


def each(make):
    return {name: content for sequence in SEQUENCES for name, content in make(sequence).items()}


def project(rows):
    meta = f"<project><tasks>{task('east', id=7)}{task('west.mp4', id=8)}</tasks></project>"
    return cvat(cvat_tracks(rows, more='task_id="7"') + cvat_tracks(rows, lambda f: f + 3, 'task_id="8"'), meta)


INFO = f"[Sequence]\nseqLength={LENGTH}\nimWidth={WIDTH}\nimHeight={HEIGHT}\n"
TRUTHS = {
    "mot": each(lambda own: {f"{own}/gt/gt.txt": mot(TRUTH), f"{own}/seqinfo.ini": INFO}),
    "cvat": each(lambda own: {f"{own}.xml": cvat(cvat_tracks(TRUTH))}),
    "cvat exports": each(lambda own: {f"{own}/annotations.xml": cvat(cvat_tracks(TRUTH), task(own, tag="job"))}),
    "cvat project": {"annotations.xml": project(TRUTH)},
    "native": {"a.jsonl": lines(TRUTH)},
    "native files": each(lambda own: {f"{own}.jsonl": lines(TRUTH, [None], id=lambda id: f"no. {id}")}),
}
RUNS = {
    "mot": each(lambda own: {f"{own}.txt": mot(FOUND)}),
    "cvat": each(lambda own: {f"{own}.xml": cvat(cvat_tracks(FOUND))}),
    "native": {"a.jsonl": lines(FOUND, key="track_id", id=float, image=lambda own, frame: f"{own}-{'abcde'[frame]}")},
    "native of one image": {"a.jsonl": lines(FOUND, key="tracker_id", id=str, image=lambda own, _: f"{own}.mp4")},
    "ultralytics": each(lambda own: yolo(FOUND, lambda frame: f"labels/{own}_{frame}.txt", " 0.9")),
    "ultralytics without scores": each(lambda own: yolo(FOUND, lambda frame: f"{own}_{frame}.txt")),
    "ultralytics on frames": each(lambda own: yolo(FOUND, lambda frame: f"{own}/labels/{frame:06d}.txt")),
    "csv": {"a.csv": csv(flat(FOUND, 1))},
    "supervision": {"a.json": flat(FOUND, 1)},
}
FROM_ZERO = {
    "native": {"a.jsonl": lines(FOUND, first=0)},
    "csv": {"a.csv": csv(flat(FOUND, 0))},
    "coco": {"a.json": coco(FOUND)},
}


@pytest.fixture
def score(write, tmp_path):
    def score(truth, predictions, **options):
        """A side is a folder's files. One called a.* is given alone."""
        paths = []
        for side, files in (("gt", truth), ("pred", predictions)):
            first, *_ = [write(f"{side}/{name}", content) for name, content in files.items()]
            paths.append(first if first.stem == "a" else tmp_path / side)
        return de.evaluate(*paths, **{"class_agnostic": True} | options)

    return score


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("run", RUNS)
def test_any_truth_pairs_with_any_run(score, truth, run):
    result = score(TRUTHS[truth], RUNS[run])
    check(result)
    assert [(switch.sequence, switch.frame) for switch in result.tracks.switches] == [("east", 3), ("west", 3)]


@pytest.mark.parametrize("truth", ["mot", "cvat"])
@pytest.mark.parametrize("run", FROM_ZERO)
def test_frames_from_0_meet_a_format_that_counts_from_1(score, truth, run):
    result = score(TRUTHS[truth], FROM_ZERO[run])
    check(result)
    assert "frames from 0" in read_as(result, "pred")


@pytest.mark.parametrize("run", ["mot", "cvat", "ultralytics"])
@pytest.mark.parametrize("truth", [{"a.jsonl": lines(TRUTH, first=0)}, {"a.json": coco(TRUTH)}])
def test_a_truth_from_0_meets_such_a_format(score, truth, run):
    check(score(truth, RUNS[run]))


@pytest.mark.parametrize(("ours", "theirs", "line"), [(1, 0, 1), (0, 1, 4)])
def test_two_native_files_must_count_alike(score, ours, theirs, line):
    sides = {"a.jsonl": lines(TRUTH, first=ours)}, {"a.jsonl": lines(FOUND, first=theirs)}
    assert says(refusal(score, *sides, unknown_images="skip"), f"a.jsonl, line {line}", "wrong frame")


def test_the_names_of_images_and_their_frames_must_not_contradict(score):
    def side(rows, step):
        return {"a.jsonl": lines(rows, image=lambda own, frame: f"{own}/{'abcd'[::step][frame - 1]}.jpg")}

    assert says(refusal(score, side(TRUTH, 1), side(FOUND, -1)), "line 1", "by its name", "--pair-by name")


def test_one_name_on_both_sides_settles_how_they_count(score):
    sides = (
        lines(rows, first=first, image=lambda own, f: f"{own}/{f}.jpg") for rows, first in ((TRUTH, 1), (FOUND, 0))
    )
    check(score(*({"a.jsonl": side} for side in sides)))


def test_beside_cvat_a_run_must_show_how_it_counts(score):
    middle = {"a.jsonl": lines([row for row in FOUND if row[0] in (2, 3)])}
    assert says(refusal(score, TRUTHS["cvat"], middle), "neither the first nor the last", "--as-written")
    assert score(TRUTHS["cvat"], middle, as_written=True).tp == 6


@pytest.mark.parametrize("sequence", [None, "other"])
def test_lone_sequences_pair_whatever_their_names(score, sequence):
    result = score({"clip.xml": cvat(cvat_tracks(TRUTH))}, {"a.jsonl": lines(FOUND, [sequence])})
    check(result, 1)
    assert list(result.tracks.sequences) == ["clip"]


def test_frames_come_from_the_names_of_images_where_no_side_has_them(score):
    check(score(each(lambda own: yolo(TRUTH, lambda frame: f"{own}_{frame}.txt")), RUNS["ultralytics"]))


def test_yolo_ids_may_count_from_0(score):
    found = [(frame, id - 5, *box) for frame, id, *box in FOUND]
    check(score(TRUTHS["mot"], each(lambda own: yolo(found, lambda frame: f"{own}_{frame}.txt", " 0.9"))))


def test_the_one_id_of_yolo_track_is_no_score(score):
    lone = each(lambda own: yolo(TRUTH[::2], lambda frame: f"track2/labels/{own}_{frame}.txt"))
    assert score(TRUTHS["mot"], lone).tracks.mota == 0.5


def test_cvat_for_images_has_tracks_by_an_attribute(score):
    def image(frame):
        own = (
            shape(0, *box, inside=f'<attribute name="track_id">{id}</attribute>') for f, id, *box in TRUTH if f == frame
        )
        return f'<image name="frame_{frame - 1:06d}">{"".join(own)}</image>'

    check(score({"a.xml": cvat("".join(map(image, FRAMES)), "")}, {"a.txt": mot(FOUND)}), 1)


def test_results_without_frames_get_the_truths(score):
    results = [
        {"image_id": own["image_id"], "bbox": own["bbox"], "track_id": own["instance_id"]}
        for own in coco(FOUND)["annotations"]
    ]
    check(score({"a.json": coco(TRUTH)}, {"a.json": results}))


def test_a_data_frame_has_tracks(write):
    pandas = pytest.importorskip("pandas")
    check(de.evaluate(write("a.jsonl", lines(TRUTH)), pandas.DataFrame(flat(FOUND, 1))))


@pytest.mark.parametrize("truth", ["cvat", "native"])
def test_a_frame_outside_its_sequence(score, truth):
    run = RUNS["mot"] | {"west.txt": mot([*FOUND, (6, 5, 1, 1, 9, 9)])}
    assert says(refusal(score, TRUTHS[truth], run), "west.txt, line 8", "frame 6 is outside", "'west'", "1 to 4")
    tracks = score(TRUTHS[truth], run, unknown_images="background").tracks
    assert {name: own.mota for name, own in tracks.sequences.items()} == {"east": 6 / 8, "west": 5 / 8}


@pytest.mark.parametrize("truth", ["cvat", "native"])
def test_a_missing_sequence_is_refused_and_an_empty_one_is_not(score, truth):
    run = {"east.txt": mot(FOUND)}
    assert says(refusal(score, TRUTHS[truth], run), "lacks 1 sequence", "'west'", "--missing-images miss")
    assert score(TRUTHS[truth], run, missing_images="miss").fn == 9
    assert score(TRUTHS[truth], run | {"west.txt": ""}).fn == 9


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"objects": [{"xywh": [0, 0, 9, 9], "track": 7}, {"xywh": [0, 0, 9, 9], "track": "7"}]}, "7 is twice"),
        ({"objects": [{"xywh": [0, 0, 9, 9], "track": 1.5}]}, "track is 1.5"),
        ({"frame": 2.5}, "frame is"),
        ({"frame": -1}, "frame is"),
        ({"frame": "x"}, "frame is"),
        ({"sequence": None}, "no sequence"),
    ],
)
@pytest.mark.parametrize("image", [None, lambda own, frame: f"{own}/{frame}.jpg"])
def test_a_fault_in_a_native_line(score, change, words, image, jit):
    run = lines(FOUND, image=image)
    run[2] |= change
    message = refusal(lambda: score({"a.jsonl": lines(TRUTH, image=image)}, {"a.jsonl": run}, jit=jit).tracks)
    assert says(message, "a.jsonl, line 3", words)


def test_a_bad_frame_in_csv(score):
    rows = flat(FOUND, 1)
    rows[2]["frame_index"] = 2.5
    assert says(refusal(score, TRUTHS["cvat"], {"a.csv": csv(rows)}), "a.csv, line 4", "not a whole number")


def test_the_scanner_keeps_tracks_and_lines(score, monkeypatch):
    monkeypatch.setattr("detect_eval.formats.parsing.records.Records.listed_in", None)
    check(score(TRUTHS["native"], RUNS["native"], jit="on"))
    run = {"a.jsonl": lines([*FOUND, (7, 1, 0, 0, 9, 9)])}
    assert says(refusal(score, TRUTHS["native"], run, jit="on"), "a.jsonl, line 5", "frame 7 is outside")


@pytest.mark.parametrize(
    ("line", "object"),
    [
        ({"frame": "oak", "sequence": [1, 2]}, {"track": "left"}),
        ({"frame": 1}, {"track": 3}),
        ({"frame": 0.5}, {"track": {"a": 1}}),
        ({"frame": None}, {"track": True}),
    ],
)
def test_the_same_keys_with_other_meanings_are_attributes(score, line, object):
    side = [{"image": name, **line, "objects": [{"xywh": [x, 0, 9, 9], **object} for x in (0, 20)]} for name in "abc"]
    result = score({"a.jsonl": side}, {"a.jsonl": side}, by=["track"])
    assert result.tp == 6
    assert result.to_dict().get("tracks") is None


def test_a_lane_is_no_id(score):
    side = {"a.jsonl": lines(TRUTH, id=lambda _: "left")}
    assert score(side, side).to_dict().get("tracks") is None


def test_cvat_keeps_the_numbers_of_a_part_of_a_video(score):
    truth = {"a.xml": cvat(cvat_tracks(TRUTH, lambda frame: 95 + 5 * frame), task(start=100, step=5))}
    check(score(truth, {"a.txt": mot((96 + 5 * frame, *rest) for frame, *rest in FOUND)}), 1)
    assert says(refusal(score, truth, {"a.txt": mot(FOUND)}), "line 1", "4 of the frames 101 to 116")


def test_a_project_counts_each_subset_from_0(score):
    meta = f"<project><tasks>{task('east', id=1, subset='a')}{task('west', id=2, subset='b')}</tasks></project>"
    tracks = "".join(cvat_tracks(TRUTH, more=f'task_id="{id}"') for id in (1, 2))
    check(score({"a.xml": cvat(tracks, meta)}, RUNS["mot"]))


def test_cvats_shapes_and_attributes(write, tmp_path):
    text = '<attribute name="text">4006381333931</attribute>'
    tracks = [
        track([shape(0, 10, 20, 40, 20, more='rotation="90"', inside=text), shape(1, outside=1)], 0, "ean13"),
        track(['<polygon frame="0" points="0,0;8,0;0,8"/>', '<polygon frame="1" outside="1" points=""/>'], 1, "qr"),
        track(['<points frame="1" points="1,1"/>'], 2),
        track(['<ellipse frame="2" cx="50" cy="50" rx="20" ry="10"/>'], 3, "qr"),
        track(['<mask frame="2" left="30" top="20" width="3" height="2" rle="0, 6"/>'], 4, "qr"),
        track([shape(3, 1, 2, 3, 4)], 5),
    ]
    de.load(write("a.xml", cvat("".join(tracks)))).save(tmp_path / "a.jsonl", geometry="box")
    objects = [(line["frame"], own) for line in lines_of(tmp_path / "a.jsonl") for own in line["objects"]]
    assert [(frame, own["track"], own["label"], own.get("text")) for frame, own in objects] == [
        (1, 0, "ean13", "4006381333931"),
        (1, 1, "qr", None),
        (3, 3, "qr", None),
        (3, 4, "qr", None),
        (4, 5, "person", None),
    ]
    corners = [20, 10, 40, 50, 0, 0, 8, 8, 30, 40, 70, 60, 30, 20, 33, 22, 1, 2, 4, 6]
    assert [number for _, own in objects for number in own["xyxy"]] == pytest.approx(corners, abs=0.1)


def test_a_deleted_frame_is_no_frame(write):
    side = de.load(write("a.xml", cvat(track([shape(0), shape(2, keyframe=0), shape(3, keyframe=0)]))))
    assert list(side.images) == ["clip/000001", "clip/000003", "clip/000004"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (cvat(track([shape(0), shape(3)])), ["line 3", "between the frames 0 and 3", "only keyframes"]),
        (cvat(track([shape(0), shape(2, outside=1)])), ["line 3", "only keyframes"]),
        (cvat(track([shape(3), shape(4)])), ["line 4", "frame 4 is outside", "0 to 3"]),
        (cvat(track([shape(1)]), task(step=2)), ["line 3", "steps of 2"]),
        (cvat(track([shape("1.5")])), ["line 3", "'1.5'"]),
        (cvat(track([shape(0, width=-1)])), ["line 3", "negative width"]),
        (cvat("", task(size=10**12)), ["1,000,000,000,000 frames", "DETECT_EVAL_MAX_FRAMES"]),
        (cvat(track([shape(10**12)]), ""), ["DETECT_EVAL_MAX_FRAMES"]),
        (cvat(track([shape(0)]) + '<image name="a"/>'), ["both <track> and <image>"]),
        (project(TRUTH).replace('task_id="8"', 'task_id="9"'), ["task_id is '9'"]),
    ],
)
def test_a_fault_in_cvat(write, content, words):
    assert says(refusal(de.load, write("a.xml", content)), "a.xml", *words)


def test_an_id_twice_in_a_frame_has_its_line(score):
    truth = {"a.xml": cvat(cvat_tracks(TRUTH) + track([shape(3)], 1))}
    assert says(refusal(lambda: score(truth, {"a.txt": mot(FOUND)}).tracks), "a.xml, line 15", "twice")


@pytest.mark.parametrize("to", ["native", "coco"])
def test_tracks_survive_conversion(score, tmp_path, to):
    check(score(TRUTHS["cvat"], RUNS["mot"]))
    paths = [tmp_path / f"{side}.json" for side in ("gt", "pred")]
    for path in paths:
        de.load(path.with_suffix(""), side=path.stem).save(path, to)
    check(de.evaluate(*paths, class_agnostic=True))


def test_native_keeps_what_motchallenge_does_not_count(score, tmp_path):
    """The result on the car stays false, and that on the static person is excused."""
    others = mot([(1, 3, 300, 0, 20, 40)], "0,3,1") + mot([(1, 4, 330, 0, 20, 40)], "0,7,1")
    truth = TRUTHS["mot"] | each(lambda own: {f"{own}/gt/gt.txt": mot(TRUTH, "1,1,1") + others})
    run = {"east.txt": mot([*FOUND, (1, 20, 300, 0, 20, 40), (1, 21, 330, 0, 20, 40)]), "west.txt": ""}
    before = score(truth, run).to_dict()["tracks"]
    for side in ("gt", "pred"):
        de.load(tmp_path / side, side=side).save(tmp_path / f"{side}.jsonl")
    after = de.evaluate(tmp_path / "gt.jsonl", tmp_path / "pred.jsonl", class_agnostic=True).to_dict()["tracks"]
    assert before == after
    assert after["sequences"]["east"]["mota"] == 5 / 8
    assert json.dumps(lines_of(tmp_path / "pred.jsonl")[-1]) == '{"sequence": "west", "objects": []}'


def test_other_formats_name_the_loss(write, tmp_path):
    with pytest.warns(UserWarning) as caught:
        de.load(write("a.jsonl", lines(TRUTH))).save(tmp_path / "a.csv")
    assert any("no sequences and frames" in str(warning.message) for warning in caught)
