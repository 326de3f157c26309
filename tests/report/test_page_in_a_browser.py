import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright
from reported import AWKWARD_NAMES, awkward_scenario, findings, grid
from worlds import world

import simlab
from simlab.report.page import render_html

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")

TWO = {"q": {"route": "m", "limits": {"attempts": 1}}}
FREE = {"price": {"input": 0, "output": 0}, "first_token": 0, "output_tokens": 0}
PAGES = {
    "one policy": lambda: simlab.run(world({"accuracy": 0.5}), tasks=20).to_html(),
    "two, with a study": lambda: render_html(grid(2), findings()),
    "thirty": lambda: grid(30, tasks=20).to_html(),
    "more than are drawn": lambda: grid(45, tasks=3).to_html(),
    "unbounded": lambda: simlab.run(world(policies=TWO), tasks=1).to_html(),
    "no success": lambda: simlab.run(world({"accuracy": 0}, policies=TWO), tasks=5).to_html(),
    "free and instant": lambda: simlab.run(world(FREE, policies=TWO), tasks=5).to_html(),
    "children": lambda: simlab.run("fan-out-trap", tasks=3).to_html(),
}
BOXES = "texts => texts.map(text => text.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. Any request, console message or dialog fails the test."""
    page, events = browser.new_page(offline=True), []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(happening))
    file = tmp_path / "report.html"

    def opened(html):
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        return page

    yield opened
    page.close()
    assert [getattr(event, "url", event) for event in events] == [file.as_uri()]


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return across > 1 and min(one["bottom"], other["bottom"]) - max(one["top"], other["top"]) > 2


def assert_fits(page):
    for width in (1280, 720, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        labels = page.eval_on_selector_all(".role-mark text, .strip text", BOXES)
        assert not [pair for pair in combinations(labels, 2) if overlap(*pair)]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_offline_and_fits_any_screen(show, name):
    page = show(PAGES[name]())
    assert_fits(page)
    assert page.evaluate("document.compatMode") == "CSS1Compat"
    assert page.locator("main > section").first.get_attribute("class") == "verdict"
    assert not {"nan", "nan%", "inf", "None"} & set(page.inner_text("table").split())


def test_names_stay_text(show):
    result = simlab.run(awkward_scenario(), tasks=30)
    page = show(render_html(result, findings(AWKWARD_NAMES)))
    assert_fits(page)
    assert page.locator("script, img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("#benchmark td:first-child").all_text_contents() == AWKWARD_NAMES
    assert AWKWARD_NAMES[0] in page.locator(".plot .wide text").all_text_contents()


def test_a_point_stands_where_the_axes_say_and_beside_its_own_name(show):
    result = grid(6, tasks=200)
    plot = show(result.to_html()).locator("#success-against-cost .wide")

    def marks(selector):
        return plot.locator(selector).evaluate_all(
            "all => all.map(each => [each.textContent, each.getCTM().e, each.getCTM().f])"
        )

    ticks = marks(".role-axis-label text")
    across = [(float(text[1:]), x) for text, x, _ in ticks if text.startswith("$")]
    upright = [(float(text[:-1]) / 100, y) for text, _, y in ticks if text.endswith("%")]
    assert "log scale" not in plot.text_content()
    dots = {(round(x), round(y)) for _, x, y in marks(".mark-symbol path")}
    names = {text: y for text, _, y in marks(".role-mark text")}
    assert names.keys() == result.policies.keys()
    for name, policy in result.policies.items():
        x = along(across, policy["cost_per_success"].value)
        y = along(upright, policy["success_rate"].value)
        assert any(abs(x - dot[0]) < 3 and abs(y - dot[1]) < 7 for dot in dots)
        assert abs(names[name] - y) < 60


def along(ticks, value):
    (low, start), (high, end) = ticks[1], ticks[-2]
    return start + (end - start) * (value - low) / (high - low)


def test_a_notebook_keeps_its_own_colours(show):
    fragment = simlab.run(awkward_scenario(), tasks=5)._repr_html_()
    page = show(
        f"<!doctype html><body style='color: rgb(1, 2, 3)'><link rel=icon href='data:,'>{fragment}"
    )
    colours = page.eval_on_selector_all("body *", "all => all.map(e => getComputedStyle(e).color)")
    assert set(colours) == {"rgb(1, 2, 3)"}
    assert page.locator("style, script, img").count() == 0
    assert page.locator("table").first.locator("td:first-child").all_inner_texts() == AWKWARD_NAMES
