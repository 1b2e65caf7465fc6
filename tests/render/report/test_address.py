"""Every view of the report has an address."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import detect_eval as de

from helpers import box
from pages import BARCODES, PRINTS, as_shown, cards, only_in_chromium, reload, state, texts, travel, view_of

pytestmark = pytest.mark.usefixtures("few_resamples")


def seen(page):
    controls = [
        page.input_value(name) for name in ("input.tau", "input.score", ".class-filter", ".kind-filter", ".search")
    ]
    large = page.is_visible("#zoom") and (
        page.text_content("#zoom-name"),
        texts(page, "[aria-current=true]"),
        view_of(page),
    )
    return controls, texts(page, ".counts dd"), texts(page, ".classes td.text"), cards(page), large


def test_a_link_a_reload_back_and_forward_give_the_same_views(opened):
    page = opened(de.evaluate(*PRINTS))
    steps = [
        lambda: page.fill("input.tau", "0.9"),
        lambda: page.fill("input.score", "1"),
        lambda: page.click(".classes th:has-text('recall')"),
        lambda: page.locator(".classes a").first.click(),
        lambda: page.select_option(".kind-filter", "fp"),
        lambda: page.fill(".search", cards(page)[-1][-6:]),
        lambda: (page.click(".card button"), page.click(".shapes button"), page.keyboard.press("+")),
    ]
    views = [seen(page)]
    for step in steps:
        step()
        views.append(seen(page))
        assert views[-1] not in views[:-1]
    assert seen(opened(page.file, page.evaluate("location.hash"))) == views[-1]
    page.reload()
    assert seen(page) == views[-1]
    for view in views[-2::-1]:
        travel(page, -1)
        assert seen(page) == view
    for view in views[1:]:
        travel(page, 1)
        assert seen(page) == view


def test_a_drag_is_one_step_and_ends_in_the_address(opened):
    page = opened(de.evaluate(*BARCODES), "#at=explore")
    slider = page.locator("input.tau").bounding_box()
    page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + slider["height"] / 2)
    page.mouse.down()
    page.mouse.move(slider["x"] + slider["width"] * 0.9, slider["y"] + slider["height"] / 2, steps=25)
    page.mouse.up()
    assert float(state(page)["iou"]) == float(page.input_value("input.tau")) > 0.85
    travel(page, -1)
    assert (page.input_value("input.tau"), state(page)) == ("0.5", {"at": "explore"})


def test_an_image_opens_by_its_name_as_people_write_it(opened, evaluate):
    names = ["a b.jpg", "c+d.jpg", "e&f=#%.jpg", "día/1.jpg", "night/1.jpg", "night/2.png"]
    side = {name: [box()] for name in names}
    page = opened(evaluate(side, side), "#image=night/2.png")
    expect(page.locator("#zoom-name")).to_contain_text("night/2.png")
    typed = {"a b.jpg": "a b.jpg", "c+d.jpg": "c+d.jpg", "a+b.jpg": "a b.jpg", "2.png": "night/2.png", "c+d": "c+d.jpg"}
    for written, name in (typed | {quote(name, safe=""): name for name in names[2:]}).items():
        page.evaluate("(name) => { location.hash = `image=${name}`; }", written)
        expect(page.locator("#zoom-name")).to_contain_text(f"{name} (")
    page.evaluate("location.hash = 'image=1.jpg'")  # which two could be
    expect(page.locator("#notice")).to_contain_text("no image called “1.jpg”")
    assert not page.is_visible("#zoom")


@pytest.mark.parametrize(
    "fragment",
    [
        "#iou=x&score=y&cards=-1&run=z&sort%20classes=%&__proto__=1&at=%22]&theme=3",
        "#image=barcodes-03&view=1_2_x_0&shape=p99999&among=nothing&before=1&kind=constructor&class=<img>&truth=a",
    ],
)
def test_a_mangled_address_still_shows_the_run(fragment, opened):
    page = opened(result := de.evaluate(*BARCODES), fragment)
    assert (texts(page, ".counts dd"), page.locator("img").count()) == (as_shown(result), 0)


def test_the_contents_lead_to_each_section_and_a_link_lands_there(opened):
    page = opened(de.evaluate(*BARCODES, by="rotation"))
    assert {"Figures", "Errors", "Curves", "Gallery", "Confusion", "By rotation"} <= {*texts(page, "#contents a")}
    page.click("#contents >> text=Confusion")
    expect(page.locator(".confusion")).to_be_in_viewport()
    expect(opened(page.file, page.evaluate("location.hash")).locator(".confusion")).to_be_in_viewport()
    travel(page, -1)
    expect(page.locator("h1")).to_be_in_viewport()
    expect(opened(page.file, "#kind=fn").locator(".card").first).to_be_in_viewport()


def test_the_search_and_more_cards_last(opened):
    page = opened(de.evaluate(*BARCODES))
    page.click(".gallery + .more")
    reload(page)
    assert len(cards(page)) == 32
    page.locator(".search").press_sequentially("ES-1")
    assert sorted(cards(page)) == [f"barcodes-{number}.jpg" for number in range(10, 20)]
    page.fill(".search", "none")
    assert (cards(page), texts(page, ".shown")) == ([], ["No image in this file matches."])


@only_in_chromium
def test_copy_link(opened):
    page = opened(de.evaluate(*BARCODES), permissions=["clipboard-read", "clipboard-write"])
    page.fill("input.tau", "0.7")
    page.click(".card button")
    page.click("#zoom >> text=Copy link")
    expect(page.locator("#notice")).to_contain_text("copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.evaluate("location.href")
    assert state(page) == {"iou": "0.7", "image": cards(page)[0], "at": "gallery"}


def test_a_reload_keeps_the_place_though_the_page_above_is_shorter(opened):
    page = opened(de.evaluate(*BARCODES), "#theme=dark&iou=0.99&kind=fp")
    page.locator(".card").nth(16).scroll_into_view_if_needed()
    place = page.locator(".card").nth(16).bounding_box()
    page.reload()
    assert page.locator(".card").nth(16).bounding_box() == pytest.approx(place, abs=1)
    page.fill("input.tau", "0.1")
    page.reload()
    expect(page.locator(".card").first).to_be_in_viewport()


def test_back_leaves_the_theme_alone(opened):
    page = opened(de.evaluate(*BARCODES))
    page.fill("input.tau", "0.7")
    page.click("#theme")
    travel(page, -1)
    assert (page.input_value("input.tau"), page.get_attribute("html", "data-theme")) == ("0.5", "dark")


def test_a_stop_that_a_slider_lacks_is_said(opened):
    page = opened(de.evaluate(*BARCODES), "#iou=0.734")
    assert texts(page, "#notice") == ["The sliders have no such stop, and stand at the nearest: IoU ≥ 0.73."]


def test_images_of_one_name_each_open(opened, write):
    truth = {
        "images": [{"id": k, "file_name": "a.jpg"} for k in (1, 2)],
        "annotations": [{"id": k, "image_id": k, "category_id": k, "bbox": [0, 0, 9, 9]} for k in (1, 2)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    }
    found = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "score": 1}]
    page, tags = opened(de.evaluate(write("gt.json", truth), write("pred.json", found))), []
    for button in page.locator(".card button").all():
        button.click()
        tags += texts(page, ".tags span")
        page.keyboard.press("Escape")
    assert tags == ["dog", "cat"]
