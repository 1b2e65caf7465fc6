"""The report of a run on poses."""

from playwright.sync_api import expect
from stick_figures import bent, bent_truth

import detect_eval as de

from pages import box_of, state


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
