"""A chapter in JupyterLab, with the options of `make lab` and a real kernel."""

import re

from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect

CHAPTER_PATH = "notebooks/01_sparse_signals.ipynb"
GET_STATUS_LABEL = "element => getComputedStyle(element, '::before').content"


def locate_static_notice(notebook):
    return notebook.get_by_text("This is a still picture").filter(visible=True)


def wait_for_kernel_stopped_label(widget):
    is_stopped = f"element => ({GET_STATUS_LABEL})(element).includes('has stopped')"
    widget.page.wait_for_function(is_stopped, arg=widget.element_handle())


def assert_stored_chapter_is_rendered(notebook):
    expect(locate_static_notice(notebook)).to_be_visible()
    expect(notebook).to_contain_text(re.compile(r"Figure 1\.1\..* is \d+% of the\s+signal", re.S))
    expect(notebook.get_by_role("link", name="Elad (2010)")).to_be_visible()
    expect(notebook.locator("mjx-labels mjx-mtext").first).to_be_visible()  # an equation number
    expect(notebook.locator(".jp-InputPlaceholder").first).to_be_visible()  # a collapsed source
    assert not re.search(r"\{\{|data-value|_error = ", notebook.inner_text())


def assert_slider_updates_explorer(explorer):
    image = explorer.locator("img")
    note = explorer.locator(".widget-html-content")
    initial_url = image.get_attribute("src")
    initial_note = note.inner_text()
    explorer.locator(".noUi-handle").first.press("Home")
    expect(image).not_to_have_attribute("src", initial_url)
    expect(note).not_to_have_text(initial_note)


def assert_answer_is_checked(notebook):
    keyboard = notebook.page.keyboard
    notebook.locator(".cm-line", has_text="nu = ...").click()
    keyboard.press("End")
    keyboard.type("\nnu = 0.25")
    keyboard.press("Shift+Enter")  # the answer cell
    keyboard.press("Shift+Enter")  # the check cell
    expect(notebook).to_contain_text("The coherence: right.")


def test_chapter_renders_runs_and_reopens(page, lab):
    lab.copy_book()
    page.set_viewport_size({"width": 1280, "height": 16000})  # Only visible cells are rendered.
    lab.open_notebook(CHAPTER_PATH)
    notebook = page.locator(".jp-Notebook")
    explorer = page.locator(".widget-vbox").first
    assert_stored_chapter_is_rendered(notebook)

    # Neither Shift+Enter through an exercise nor Run All Cells opens a solution.
    page.locator(".jp-Cell", has_text="Exercise 1.1:").click(position={"x": 600, "y": 20})
    for _ in range(5):
        page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-Cell.jp-mod-active")).to_contain_text("random_rate = ...")
    lab.run_all_cells()
    assert_slider_updates_explorer(explorer)
    expect(locate_static_notice(notebook)).to_have_count(0)
    assert notebook.locator("details[open]").count() == 0
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

    assert_answer_is_checked(notebook)
    notebook.locator("summary", has_text="Solution to Exercise 1.3").click()
    expect(notebook.locator("details[open] img")).to_be_visible()

    lab.click_menu_item("File", "Save Notebook")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    lab.click_menu_item("Kernel", "Shut Down Kernel")
    wait_for_kernel_stopped_label(explorer)

    # The saved widget has no model in the new kernel, so its static image is shown.
    lab.open_notebook(CHAPTER_PATH)
    expect(locate_static_notice(notebook)).to_be_visible()
    expect(notebook.locator(".pursuit-stand-in img")).to_be_visible()
    assert "model not found" not in notebook.inner_text()

    lab.run_all_cells()
    expect(explorer).to_be_visible()
    assert explorer.evaluate(GET_STATUS_LABEL) == "none"
    lab.click_menu_item("Kernel", "Restart Kernel…")
    page.locator(".jp-Dialog .jp-mod-accept").click()
    wait_for_kernel_stopped_label(explorer)


def test_page_link_opens_rendered_markdown(page, lab):
    lab.copy_book()
    lab.write_notebook("notebooks/link.ipynb", new_markdown_cell("[Results](../book/results.md)"))
    lab.open_notebook("notebooks/link.ipynb")
    page.get_by_role("link", name="Results").click()
    viewer = page.locator(".jp-MarkdownViewer")
    expect(viewer.locator("table").first).to_be_visible()
    assert "import " not in viewer.inner_text()
