"""The pages in _build/html, opened as files, with no server, kernel or network."""

import re
import subprocess
import sys

import pytest

from pursuitbook import markers
from pursuitbook.exercises import EXERCISE_HEADING
from pursuitbook.outputs import collect_frame_archive_names
from tests.book.project import ROOT, load_cells
from tests.browser.built_site import (
    PAGE_NAMES,
    PHONE_VIEWPORT,
    SITE_DIRECTORY,
    WAIT_FOR_MATHJAX,
    WAIT_FOR_STABLE_LAYOUT,
    get_page_url,
)

# List the content that extends past the viewport outside a container marked as scrollable.
FIND_CLIPPED_TEXT = """[...document.querySelectorAll("article :is(mjx-math, table, pre span)")]
    .filter(element => element.getBoundingClientRect().right > innerWidth)
    .filter(element => !element.closest(".scrolls, mjx-assistive-mml"))
    .map(element => element.parentElement.textContent.slice(0, 60))"""
FIND_OVERFLOWING_CELLS = """[...document.querySelectorAll("article .cell :is(pre, .output)")]
    .filter(element => element.scrollWidth > element.clientWidth + 1)
    .map(element => element.textContent)"""
SET_DETAILS_OPEN = "elements => elements.forEach(element => element.open = true)"
UNCONVERTED_MARKUP = re.compile(r"\{(?:ref|cite|eq)[:\w]*\}|\{\{|:::|\$\S*|This is a still")


def open_offline(page, name):
    """Open a page with HTTP blocked. Return a list that collects its load and script errors."""
    errors = []
    page.route(re.compile("^https?:"), lambda route: route.abort())
    page.on("requestfailed", lambda request: errors.append(f"could not load {request.url}"))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(get_page_url(name))
    page.evaluate(WAIT_FOR_MATHJAX)
    return errors


def assert_content_is_rendered(article):
    assert article.locator(".traceback, .stderr, .problematic").count() == 0
    assert article.locator(".math:not(:has(mjx-container))").all_text_contents() == []
    # MathJax renders a syntax error as mjx-merror, and an unknown command in red.
    assert article.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    prose = " ".join(article.locator("p, td").all_text_contents())
    assert UNCONVERTED_MARKUP.findall(prose) == []
    assert article.page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def read_item_numbers(page, selector):
    return re.findall(r"\d+\.\d+", " ".join(page.locator(selector).all_text_contents()))


def assert_numbers_match_notebook(page, cells):
    sources = [cell.source for cell in cells if cell.cell_type == "markdown"]
    markdown = "\n".join(sources)
    assert read_item_numbers(page, ".eqno") == re.findall(r"\\tag\{(.*?)\}", markdown)
    assert read_item_numbers(page, ".caption-number") == re.findall(r"\*Figure (\S+)\.", markdown)
    assert page.locator(".solution").count() == len(EXERCISE_HEADING.findall(markdown))

    alt_texts = page.locator("figure img").evaluate_all("images => images.map(image => image.alt)")
    captions = [source.partition("\n\n")[0] for source in sources if source.startswith("**Figure ")]
    for span in markers.EXPANDED_VALUE.finditer("\n".join(captions)):
        assert span["value"] in " ".join(alt_texts)


def read_frame_after_key(explorer, control, key):
    """Press `key` on `control`, and return the contents of the frame that `explorer` shows."""
    control.press(key)
    frame_url = explorer.locator("img").evaluate(
        "image => image.decode().then(() => image.getAttribute('src'))"
    )
    return (SITE_DIRECTORY / "notebooks" / frame_url).read_bytes()


def assert_every_control_changes_the_frame(explorer):
    for control in explorer.locator("input, select").all():
        initial_index = int(control.input_value())
        last_frame = read_frame_after_key(explorer, control, "End")
        first_frame = read_frame_after_key(explorer, control, "Home")
        assert first_frame != last_frame, control.locator("..").inner_text()
        increment_key = "ArrowRight" if control.get_attribute("type") == "range" else "ArrowDown"
        for _ in range(initial_index):
            explorer.page.keyboard.press(increment_key)


def assert_chapter_matches_notebook(page, name):
    cells = load_cells(ROOT / f"{name}.ipynb")
    assert_numbers_match_notebook(page, cells)
    explorers = page.locator(".explorer").all()
    assert len(explorers) == len(collect_frame_archive_names(cells))
    for explorer in explorers:
        assert_every_control_changes_the_frame(explorer)


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_works_offline_and_fits_desktop_and_phone(page, name):
    """Typesetting dominates the run time, so all the checks of a page share one load."""
    errors = open_offline(page, name)
    article = page.locator("article.bd-article")
    assert article.locator("details[open]").count() == 0
    article.locator("details").evaluate_all(SET_DETAILS_OPEN)
    assert_content_is_rendered(article)
    assert page.evaluate(FIND_OVERFLOWING_CELLS) == []
    if name.startswith("notebooks/"):
        assert_chapter_matches_notebook(page, name)

    page.set_viewport_size(PHONE_VIEWPORT)
    page.evaluate(WAIT_FOR_STABLE_LAYOUT)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    assert page.evaluate(FIND_CLIPPED_TEXT) == []
    assert errors == []


@pytest.mark.parametrize(("name", "min_example_count"), [("reference", 10), ("pictures", 2)])
def test_copied_examples_run(page, name, min_example_count):
    page.context.grant_permissions(["clipboard-read"])
    open_offline(page, name)
    examples = []
    for code_block in page.locator("div.highlight", has_text=">>>").all():
        code_block.hover()
        code_block.locator("button.copybtn").click()
        examples.append(page.evaluate("navigator.clipboard.readText()"))
    assert len(set(examples)) == len(examples) >= min_example_count
    script = f"for example in {examples!r}: exec(example, {{}})"
    subprocess.run([sys.executable, "-"], input=script, text=True, check=True)
