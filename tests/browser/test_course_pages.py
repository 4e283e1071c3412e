"""A student's copy of a lab in JupyterLab, and the links of the index of terms."""

from playwright.sync_api import expect

import make_labs
from tests.browser.built_site import SITE_DIRECTORY, get_page_url


def test_wrong_lab_answer_shows_hint(page, lab):
    make_labs.write_missing_files(lab.directory, make_labs.build_lab_files())
    page.set_viewport_size({"width": 1280, "height": 8000})  # Only visible cells are rendered.
    lab.open_notebook("1_omp.ipynb")
    page.locator(".cm-line", has_text="import numpy").click()
    page.keyboard.press("Shift+Enter")
    cell = page.locator(".jp-CodeCell", has_text="def best_atom")
    for answer, expected_hint in (
        ("return np.argmax(D.T @ r)", "absolute value"),
        ("return np.argmax(D @ r)", "the line `return np.argmax(D @ r)` raised ValueError"),
    ):
        cell.locator(".cm-line").nth(2).click(click_count=3)
        page.keyboard.insert_text(f"    {answer}\n")
        page.keyboard.press("Shift+Enter")
        expect(cell.locator(".jp-OutputArea")).to_contain_text(expected_hint)


def test_term_link_scrolls_to_section_in_jupyterlab(page, lab):
    lab.copy_book()
    lab.open_notebook("notebooks/02_greedy_pursuits.ipynb")
    for term, expected_heading in ("Residual,", "How closely should we fit?"), ("Mask,", "Open,"):
        lab.open_markdown("book/terms.md")
        page.locator(".jp-MarkdownViewer li", has_text=term).get_by_role("link").first.click()
        heading = page.locator(".jp-Notebook").get_by_role("heading", name=expected_heading)
        expect(heading).to_be_in_viewport()


def test_every_term_link_targets_a_section_on_the_site(page):
    page.goto(get_page_url("terms"))
    links = page.locator("article li a").filter(has_not_text=": Introduction")
    urls = links.evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert len(urls) > 80
    for url in urls:
        relative_path, anchor = url.split("#")
        assert f'<section id="{anchor}">' in (SITE_DIRECTORY / "book" / relative_path).read_text()
