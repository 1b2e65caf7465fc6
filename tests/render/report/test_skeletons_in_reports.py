"""The report of a run on poses."""

from playwright.sync_api import expect
from stick_figures import bent, bent_truth

import detect_eval as de

from pages import box_of, shown, state


def test_a_close_up_shows_the_pose_that_found_an_object_with_few_labelled_points(opened):
    truth, far = bent_truth(keypoints=[100, 100, 2, 100, 300, 2, 0, 0, 0]), [500, 100, 1, 500, 300, 1, 600, 300, 1]
    runs = {"near": [bent(score=1)], "far": [bent(score=1, keypoints=far)]}
    page = opened(de.compare(truth, runs, sigmas=[0.05] * 3, resamples=100))
    assert [box_of(own) for own in shown(page, ".pair").first.locator(".hit").all()] == [[1250, 1250, 3750, 3750]]


def test_a_pose_is_drawn_and_can_be_pointed_at_between_its_limbs(opened):
    result = de.evaluate(
        bent_truth(), [bent(keypoints=[0, 0, 0, 100, 300, 1, 300, 300, 1], score=1)], sigmas=[0.05] * 3
    )
    page = opened(result, "#image=a.png")
    truth, hit = (page.locator(f".stage .{style}") for style in ("truth", "hit"))
    # 640 pixels are 8,000 units.
    assert (box_of(truth), box_of(hit)) == ([1250, 1250, 3750, 3750], [1250, 3750, 3750, 3750])
    assert [own.locator(".joints").get_attribute("d").count("M") for own in (truth, hit)] == [3, 2]
    truth.hover()
    expect(page.locator("#tip")).to_contain_text("OKS 0.666")
    truth.click()
    assert state(page)["shape"].startswith("o")
    assert page.locator("main b", has_text="top").count() == 0
