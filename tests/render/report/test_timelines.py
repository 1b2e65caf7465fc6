"""The report's timelines of tracks, and the frames around a switch."""

import base64
import io
from itertools import combinations, pairwise

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

import detect_eval as de
from detect_eval.render.report import clips, tracks

from helpers import box
from pages import box_of, state, texts, travel

ABSENT, MISSED = "absent", None


@pytest.fixture
def video(write):
    """From each true track's follower in each frame. Track k lies at x = 100 k, and moves down 10 pixels a frame."""

    def video(followers, name="hall", **options):
        def rows(side):
            own = ((frame, track, id_) for track, ids in followers.items() for frame, id_ in enumerate(ids, 1))
            listed = [(frame, track if side == "gt" else id_, track) for frame, track, id_ in own if id_ != ABSENT]
            return "".join(f"{f},{id_},{100 * k},{10 * f},40,40,1,-1,-1,-1\n" for f, id_, k in listed if id_)

        write(
            f"gt/{name}/seqinfo.ini",
            f"[Sequence]\nseqLength={max(map(len, followers.values()))}\nimWidth=8000\nimHeight=400",
        )
        truth, found = write(f"gt/{name}/gt/gt.txt", rows("gt")), write(f"found/{name}.txt", rows("found"))
        return de.evaluate(truth.parents[2], found.parent, **{"metrics": "tracks", **options})

    return video


SCENE = {1: [9] * 10, 2: [5, 5, 5, MISSED, MISSED, MISSED, 6, 6, ABSENT, 6], 3: [MISSED] * 6 + [5] * 4}


def titles(page):
    return page.locator(".sequence .span").evaluate_all("(all) => all.map((span) => span.title.split('.')[0])")


def test_a_timeline_says_who_follows_when_and_the_worst_is_first(video, opened):
    page = opened(video(SCENE))
    assert texts(page, ".timeline > b") == ["2", "3", "1"]
    assert titles(page)[:5] == [
        *("Frames 1 to 3: id 5", "Frames 4 to 6: missed", "Frames 7 to 8: id 6"),
        *("Frame 9: not in the truth", "Frame 10: id 6"),
    ]
    lane, span = (page.locator(part).first.bounding_box() for part in (".lane", ".lane .span:has(.switch)"))
    assert [(span["x"] - lane["x"]) / lane["width"], span["width"] / lane["width"]] == pytest.approx(
        [0.6, 0.2], abs=0.002
    )
    assert texts(page, ".events td")[:7] == ["hall", "7", "switch, break", "2", "5", "6", "3"]
    page.select_option("[data-state=tracks]", "missed")
    page.fill("[data-state=id]", "5")
    assert texts(page, ".timeline > b") == ["3", "2"]
    page.locator(".lane .span").first.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#tip")).to_have_text("Frames 7 to 10: id 5")


def test_a_switch_leads_to_its_frames_and_the_address_holds_them(video, opened):
    page = opened(video(SCENE))
    page.locator(".lane .switch").click()
    assert texts(page, ".film b") == ["2", "3 · last hit", "4", "6", "7 · switch", "8"]
    assert [box_of(page.locator(f".frame .role-{role}"))[:2] for role in ("true", "to", "from")] == [[200, 70]] * 2 + [
        [300, 70]
    ]
    assert texts(page, ".involved li")[:3] == [
        "track 2: followed by id 6",
        "id 5: follows track 3",
        "id 6: follows track 2",
    ]
    assert {"track 2", "id 6", "id 5"} <= set(texts(page, "#clip .tags span"))
    page.keyboard.press("ArrowLeft")
    assert state(page).items() >= {"track": "hall/2", "frame": "7", "step": "6"}.items()
    other = opened(page.file, "#track=hall/2&frame=7&step=6")
    assert texts(other, ".involved li")[:2] == ["track 2: missed", "id 5: not in this frame"]
    travel(page, -1)
    expect(page.locator("#clip")).to_be_hidden()


def test_ids_that_meet_never_share_a_colour(video, opened):
    """Each of 13 ids follows each other one, which is more than the usual colours can tell apart."""
    ids = [id_ for pair in combinations(range(1, 14), 2) for id_ in pair]
    page = opened(video({1: ids}))
    drawn = page.locator(".lane .span").evaluate_all("(all) => all.map((own) => getComputedStyle(own).backgroundColor)")
    assert (len(set(drawn)), any(one == other for one, other in pairwise(drawn))) == (13, False)


def test_a_large_set_keeps_its_switches_first_and_says_what_it_leaves_out(video, opened, monkeypatch):
    monkeypatch.setattr(clips, "_MOST_SHAPES", 30)
    monkeypatch.setattr(tracks, "_MOST_SPANS", 8)
    steady = {track: [track + 100] * 6 for track in range(3, 12)}
    page = opened(video({1: [1, MISSED, 1, 1, 1, 1], 2: [2, 2, 2, 2, 50, 50], **steady}))
    assert texts(page, ".events td:nth-child(3)") == ["break", "switch"]
    notes = " ".join(" ".join(texts(page, ".left-out")).split())
    assert ("5 of the 11 true tracks" in notes, "0 of the 1 other break" in notes) == (True, True)
    page.locator(".events a").click()
    assert "6 of the frame's 22 shapes" in page.text_content(".partial")
    assert box_of(page.locator(".frame .role-to")) == [200, 50, 240, 90]


def test_a_large_photo_is_cut_to_the_track_in_the_right_frame(video, opened, tmp_path):
    (folder := tmp_path / "gt/hall/img1").mkdir(parents=True)
    for frame in (1, 2, 3):
        photo = Image.new("L", (8000, 400))
        photo.paste(80 * frame, (4000, 10 * frame, 4040, 10 * frame + 40))
        photo.save(folder / f"{frame:06d}.png")
    page = opened(video({40: [1, 2, 2]}, images=tmp_path / "gt"), "#track=hall/40")
    x, y, width, href = (page.get_attribute(".frame image", name) for name in ("x", "y", "width", "href"))
    photo = Image.open(io.BytesIO(base64.b64decode(href.partition(",")[2]))).convert("L")
    scale = photo.width / float(width)
    assert float(width) < 1000
    assert photo.getpixel(((4020 - float(x)) * scale, (40 - float(y)) * scale)) == pytest.approx(160, abs=8)


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_no_fault_and_a_name_stays_text(theme, width, video, opened):
    name = "<img src=x onerror=alert(1)>&'#+"
    page = opened(video(SCENE, name), f"#theme={theme}", viewport={"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for control in (".events a", "#clip >> text='Next'"):
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == []
        page.locator(control).first.click()
    assert page.text_content("#clip-name").startswith(f"{name}, track 2")


def test_classes_with_the_same_id_and_frames_with_gaps_keep_their_own_switches(evaluate, opened):
    def side(car, bus):
        shapes = (
            [box(0, 0, 40, 40, label="car", track=one), box(50, 0, 90, 40, label="<i>bus", track=other)]
            for one, other in zip(car, bus, strict=True)
        )
        return [{"sequence": "road", "frame": 10 * place, "objects": own} for place, own in enumerate(shapes)]

    page = opened(evaluate(side([1] * 3, [1] * 3), side(["<u>a", "<u>b", "<u>b"], [1, 1, 2]), metrics="tracks"))
    assert texts(page, ".events td") == [
        *("road", "10", "switch", "car 1", "<u>a", "<u>b", "0"),
        *("road", "20", "switch", "<i>bus 1", "1", "2", "10"),
    ]
    page.locator(".events a").last.click()
    assert texts(page, "#clip .tags [class^=of-role]") == ["track 1", "id 2"]


def test_the_gallery_shows_ids_and_the_tracks_never_found_lead_to_it(video, opened):
    page = opened(video({1: [7, 7], 2: [ABSENT, MISSED]}, metrics="counts,video"))
    page.locator("[data-section=video] a").click()
    assert (state(page)["image"], set(texts(page, "#zoom .tags span"))) == ("hall/000002", {"#1", "#2", "#7"})
