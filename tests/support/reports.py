"""Reading a report in the browser."""

from pathlib import Path

import numpy as np

FORMAT_1 = Path(__file__).parents[1] / "format-1"
PHONE = {"width": 390, "height": 844}
LONG = "activated_with_beads_and_antibodies_{}_in_serum_free_medium_at_37_degrees"


def ready(page):
    page.wait_for_selector("body.ready")
    return page


def column(page, section, label):
    at = page.locator(f"#{section} th").all_text_contents().index(label)
    return page.locator(f"#{section} td:nth-child({at + 1})").all_text_contents()


def rows_found(page, section="edges"):
    status = page.inner_text(f"#{section} .status")
    return 0 if status.startswith("No rows") else int(status.split()[2].strip(".").replace(",", ""))


def drawn(locator, attribute):
    return np.array(locator.evaluate_all(f"all => all.map(each => +each.getAttribute('{attribute}'))"))


def drawn_edges(page):
    """(regulator, target) of each line in the picture, the best first."""
    titles = page.locator("#graph .edge title").all_text_contents()
    return [tuple(title.rpartition(": ")[0].split(" → ")) for title in titles[::-1]]


def ends(edges):
    return list(zip(edges["regulator"], edges["target"], strict=True))


def find(page, gene):
    page.fill("#search", gene)
    page.press("#search", "Enter")


def panel_figure(page, title):
    return page.locator(f"#inspector figure:has(h3:has-text('{title}'))")


def on_screen(page, selector):
    box, window = page.locator(selector).first.bounding_box(), page.viewport_size
    across = box["x"] >= 0 and box["x"] + box["width"] <= window["width"]
    return across and box["y"] >= 0 and box["y"] + box["height"] <= window["height"]


def assert_to_scale(pixels, values, direction):
    slope, offset = np.polyfit(values, pixels, 1)
    assert np.sign(slope) == direction
    np.testing.assert_allclose(pixels, slope * np.asarray(values) + offset, atol=1.5)
