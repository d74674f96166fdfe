"""Headless Chromium, and ways to look at what it has drawn."""

from harness import wait_until
from playwright.sync_api import Page, expect

# Only data is drawn in colour: axes, grids and layers are grey.
COLOURED_PIXELS = """canvases => canvases.map(canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && data[at + 3] > 128 && Math.abs(red - data[at + 2]) > 70).length;
})"""
# Those that are cut off, or run over two lines though they have no hyphen or slash to break at.
BROKEN_WORDS = r"""() => {
    const [texts, broken] = [document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), []];
    while (texts.nextNode()) {
        const [node, figure] = [texts.currentNode, texts.currentNode.parentNode.closest("figure")];
        if (node.parentNode.closest("#job, #reference, pre") || !node.parentNode.checkVisibility()) continue;
        for (const { 0: word, index } of node.data.matchAll(/[\w.,]+/g)) {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            const isCut = range.getBoundingClientRect().right > figure?.getBoundingClientRect().right;
            if (isCut || range.getClientRects().length > 1) broken.push(word);
        }
    }
    return broken;
}"""
# Notes every text that is drawn past the edge of its canvas.
WATCH_LABELS = """{
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.cutLabels = new Set();
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...more) {
        const { a: scale, b: turn, e: shift } = this.getTransform();
        const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
        const isCut = scale * (x + right) + shift > this.canvas.width + 1 || scale * (x - left) + shift < -1;
        if (isCut && Math.abs(turn) < 0.1 && this.canvas.clientWidth > 0) cutLabels.add(`${text}`);
        fillText.call(this, text, x, y, ...more);
    };
}"""


def assert_drawn(page: Page, canvases: dict[str, int]) -> None:
    def await_colour(section: str) -> None:
        # A live plot grows by a few pixels a second.
        wait_until(section, lambda: min(page.eval_on_selector_all(f"{section} canvas", COLOURED_PIXELS)) > 50)

    for section, count in canvases.items():
        expect(page.locator(f"{section} canvas")).to_have_count(count)
        await_colour(section)


def assert_fits(page: Page) -> None:
    """Every plot is as wide as its figure, nothing is wider than the screen, and no word or tick is broken."""
    slack = """() => [...document.querySelectorAll("figure:not([hidden]) canvas")].filter(canvas => canvas.clientWidth)
        .map(canvas => canvas.closest("figure").clientWidth - 24 - canvas.width / devicePixelRatio)"""
    assert max(map(abs, page.evaluate(slack))) <= 1
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate("[...cutLabels]") == []


def assert_fits_every_screen(page: Page) -> None:
    for width in (1366, 1024, 360):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("draw(), cutLabels.clear(), draw()")
        assert_fits(page)
