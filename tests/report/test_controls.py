"""Filtering, saving, printing, the address, the keyboard, and a phone."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import image

import dgrn
from tests.support.reports import PHONE, column, drawn, drawn_edges, ends, find, on_screen, ready, rows_found

SETTLE = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_bytes()


def test_a_table_sorts_and_pages(show, published):
    page, edges = show(published), published.edges
    assert column(page, "edges", "target") == list(edges["target"][:10])
    page.click("#edges button:text-is('Next')")
    assert column(page, "edges", "regulator") == list(edges["regulator"][10:20])
    page.click("#edges th button:text-is('score')")
    page.click("#edges th button:text-is('score')")
    np.testing.assert_allclose(np.array(column(page, "edges", "score"), float), edges["score"][::-1][:10], rtol=0.05)
    assert column(page, "samples", "confidence") == ["1"] * 5


def test_filters_choose_the_rows_and_the_picture_follows(show, compared):
    page, edges = show(compared), compared.edges
    page.uncheck("#filter-believed")
    page.select_option("#filter-size", "50")

    def expect(rows):
        assert len(rows) and (rows_found(page), drawn_edges(page)) == (len(rows), ends(rows)[:50])

    for typed, query in {
        "stability > 0.5": "stability > 0.5",
        "Stability>=0,8 and q value < 0.05": "stability >= 0.8 and q_value < 0.05",
        "|r_after| > 0.55, known = yes": "abs(r_after) > 0.55 and known",
        "r03; R04 sign = negative": "regulator in ['R03', 'R04'] and sign < 0 or target in ['R03', 'R04'] and sign < 0",
        "G00*": "target.str.startswith('G00')",
    }.items():
        page.fill("#filter-genes", typed)
        expect(edges.query(query))
    regulator, target = ends(edges)[0]
    page.fill("#filter-genes", f"{regulator} {target}")
    for role, rows in (("regulator", edges["regulator"] == regulator), ("both", edges.index == 0)):
        page.select_option("#filter-role", role)
        expect(edges[rows])
    page.fill("#filter-genes", "")
    page.select_option("#filter-sign", "-1")
    page.select_option("#filter-column", "stability")
    page.fill("#filter-value", "0.6")
    expect(edges.query("sign < 0 and stability >= 0.6"))
    page.click("#filters button:text-is('Reset')")
    assert rows_found(page) == len(compared.believed)

    page.click("#filters button:text-is('Only the drivers')")
    page.select_option("#filter-size", "50")
    expect(
        compared.believed[compared.believed["regulator"].isin(compared.drivers.query("q_value < 0.05")["regulator"])]
    )

    for typed, message in (("MUC1, R03", "Not in this run: MUC1"), ("stabilty > 1", "The columns are rank")):
        page.fill("#filter-genes", typed)
        assert message in page.inner_text("#filter-problem")
    page.fill("#drivers input", "q_value < 0.05 down")
    assert column(page, "drivers", "regulator") == list(compared.drivers.query("q_value<0.05 & direction<0").regulator)


def test_a_table_is_saved_as_filtered_and_its_names_stay_text(show, samples):
    names = {"G1": "=1+1", "G2": 'a,"b"'}
    network = dgrn.double_ot(*(table[:12].rename(names) for table in samples), paired=True)
    page, rows = show(network), network.edges.query("sign < 0")
    page.select_option("#filter-sign", "-1")
    table = pd.read_csv(io.BytesIO(saved(page, "#edges button:text-is('Save as TSV')")), sep="\t")
    assert set(rows.columns) < set(table.columns) and {"'=1+1", 'a,"b"'} < {*table["regulator"], *table["target"]}
    assert ends(table.replace("'=1+1", "=1+1")) == ends(rows)
    np.testing.assert_allclose(table["score"], rows["score"], rtol=1e-3)


@pytest.mark.parametrize(("place", "label"), [("#graph-save", "positive"), ("#activity", "R00")])
def test_a_picture_is_saved_in_light_colours_with_its_labels(show, compared, place, label):
    page = show(compared)
    page.emulate_media(color_scheme="dark")
    picture = ElementTree.fromstring(saved(page, f"{place} button:text-is('SVG')"))
    texts = {text.text: text.get("fill") for text in picture.iterfind(".//{*}text")}
    assert texts[label] in ("rgb(24, 34, 51)", "rgb(90, 103, 123)")
    pixels = image.imread(io.BytesIO(saved(page, f"{place} button:text-is('PNG')")))[..., :3]
    assert pixels.shape[1] == int(3 * float(picture.get("width"))) and pixels[0, 0].min() == 1
    assert (np.ptp(pixels, axis=2) > 0.3).mean() > 0.002  # coloured


def test_the_page_prints_whole(show, compared):
    page = show(compared)
    page.set_viewport_size({"width": 700, "height": 1000})  # about A4 between its margins
    page.emulate_media(media="print", color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(24, 34, 51)"
    assert not page.locator("nav:visible, .choices:visible, .save:visible").count()
    widths = page.locator("table, .chart").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert max(widths) <= 700
    assert 3 <= page.pdf().count(b"/Type /Page\n") <= 10
    assert not page.locator(".column details:not([open])").count()


def test_the_selection_and_the_filters_survive_a_reload(show, compared):
    page = show(compared)
    page.fill("#filter-genes", "R03 & more")
    page.uncheck("#filter-believed")
    page.fill("#drivers input", "R1*")
    page.locator("#edges tbody tr").nth(2).click()
    page.click("nav a:text-is('Drivers')")

    def state():
        tables = column(page, "drivers", "regulator"), column(page, "hubs", "gene")
        return page.inner_text("#inspector h2"), drawn_edges(page), tables

    before = state()
    page.reload()
    assert ready(page) and state() == before and before[0].startswith("R03 →")
    find(page, "MUC12")
    page.reload()
    assert ready(page).inner_text("#inspector h2") == "MUC12"


@pytest.mark.parametrize("name", ["compared", "searched"])
def test_tab_reaches_every_control_once_and_leaves(show, request, name):
    page = show(request.getfixturevalue(name))
    page.evaluate(
        "addEventListener('focusin', event => event.target.dataset.visits = +(event.target.dataset.visits ?? 0) + 1)"
    )
    controls = page.locator(":is(a, button, input, select, summary):visible")
    for _ in range(controls.count() + 20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement === document.body"):
            break
    assert set(controls.evaluate_all("all => all.map(each => each.dataset.visits)")) == {"1"}


def test_rows_answer_to_the_keyboard_and_can_be_copied(show, compared):
    page, (regulator, target) = show(compared), ends(compared.believed)[1]
    page.locator("#edges tbody button").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert page.locator("#inspector h2 button").all_text_contents() == [regulator, target]
    row = page.locator("#edges tbody tr").nth(4).bounding_box()
    page.mouse.move(row["x"] + 3, row["y"] + 12)
    page.mouse.down()
    page.mouse.move(row["x"] + row["width"] / 2, row["y"] + 12, steps=4)
    page.mouse.up()
    assert page.locator("#inspector h2 button").all_text_contents() == [regulator, target]  # a drag is no click
    page.keyboard.press("Control+C")
    page.focus("#search")
    page.keyboard.press("Control+V")
    assert page.input_value("#search").split()[1:3] == list(ends(compared.believed)[4])


def test_the_wheel_scrolls_the_page_and_zooms_only_with_control(show, compared):
    page = show(compared)
    page.locator("#graph").scroll_into_view_if_needed()
    nodes, box = page.locator("#graph .node"), page.locator("#graph").bounding_box()

    def places():
        page.evaluate(SETTLE)
        return drawn(nodes, "cx")

    start, top = places(), page.evaluate("scrollY")
    page.mouse.move(box["x"] + 10, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 70, box["y"] + 200)
    page.mouse.up()
    np.testing.assert_allclose(places(), start + 60)
    page.mouse.wheel(0, 100)
    page.wait_for_function(f"scrollY >= {top + 99}")
    assert np.ptp(places()) == pytest.approx(np.ptp(start))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function(f"document.querySelector('#graph .node').getAttribute('cx') - {start[0] + 60} > 1")
    assert np.ptp(places()) > 1.3 * np.ptp(start)
    page.click("#zoom-fit")
    np.testing.assert_allclose(places(), start)
    nodes.last.click()
    assert page.inner_text("#inspector h2") == nodes.last.text_content()


@pytest.mark.parametrize("name", ["compared", "searched"])
def test_a_phone_shows_the_answer_to_a_tap_and_scrolls_over_the_network(chromium, request, tmp_path, name):
    network, page = request.getfixturevalue(name), chromium.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    page.goto(dgrn.write_report(network, tmp_path / "report.html").as_uri())
    assert ready(page).evaluate("document.documentElement.scrollWidth") == 390 and page.is_hidden("#inspector")
    page.locator("#hubs tbody button").last.tap()
    assert on_screen(page, "#inspector h2") and page.inner_text("#inspector h2") == column(page, "hubs", "gene")[-1]
    assert page.evaluate("inspector.scrollWidth <= inspector.clientWidth")
    page.tap("#close")
    assert page.is_hidden("#inspector") and page.evaluate("document.activeElement.closest('section').id") == "hubs"

    page.locator("#graph").evaluate("graph => graph.scrollIntoView()")
    top, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in (("Start", 400), *(("Move", y) for y in range(380, 180, -20)), ("End", None)):
        points = [] if y is None else [{"x": 100, "y": y}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(f"scrollY > {top + 100}")
    page.close()
