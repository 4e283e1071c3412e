"""Mouse and keyboard interaction with the built site, in Chromium and in Firefox."""

import pytest

from tests.browser.built_site import DESKTOP_VIEWPORT, PHONE_VIEWPORT, get_page_url
from tests.browser.site_driver import SiteDriver

MIN_TOUCH_TARGET_PX = 44


@pytest.fixture(params=["page", "firefox_page"], ids=["chromium", "firefox"])
def driver(request):
    return SiteDriver(request.getfixturevalue(request.param))


@pytest.mark.parametrize("viewport", [DESKTOP_VIEWPORT, PHONE_VIEWPORT], ids=["desktop", "phone"])
def test_summary_click_opens_only_its_solution(driver, viewport):
    driver.open_page("_camp", viewport)
    summary_text = driver.evaluate(".solution summary", "element.textContent", index=1)
    assert summary_text.startswith("Solution to Exercise")
    driver.click(".solution summary", index=1, x_fraction=0.2)
    is_open = "element.open && element.querySelector('pre').checkVisibility()"
    driver.wait_for_expression(".solution", is_open, index=1)
    assert driver.page.evaluate("document.querySelectorAll('.solution[open]').length") == 1


def test_frame_matches_restored_control_after_back_navigation(driver):
    driver.open_page("no_atom_twice", DESKTOP_VIEWPORT)
    initial_value = driver.evaluate(".explorer select", "element.value")
    initial_url = driver.evaluate(".explorer img", "element.src")
    driver.click(".explorer label:has(select) span")
    driver.page.keyboard.press("End" if initial_value == "0" else "Home")
    selected_value = driver.evaluate(".explorer select", "element.value")
    selected_url = driver.evaluate(".explorer img", "element.src")
    assert selected_value != initial_value
    assert selected_url != initial_url

    next_page_url = driver.evaluate("a.right-next", "element.href")
    driver.click("a.right-next")
    driver.wait_for_url(next_page_url)
    driver.go_back()
    driver.wait_for_url(get_page_url("no_atom_twice"))
    driver.wait_for_expression(".explorer select", f"element.value == '{selected_value}'")
    driver.wait_for_expression(".explorer img", f"element.src == '{selected_url}'")


def test_slider_click_changes_frame_and_figure_click_zooms(driver):
    driver.open_page("sparse_signals", PHONE_VIEWPORT)
    assert driver.evaluate(".explorer input", "element.offsetHeight") >= MIN_TOUCH_TARGET_PX
    initial_url = driver.evaluate(".explorer img", "element.src")
    driver.click(".explorer input", x_fraction=0.05)
    is_new_frame = f"element.src != '{initial_url}' && element.complete && element.naturalWidth > 0"
    driver.wait_for_expression(".explorer img", is_new_frame)

    driver.click("figure img")
    driver.wait_for_expression("dialog.enlarged[open] img", "element?.offsetWidth > 2 * innerWidth")
    driver.click("dialog.enlarged button")
    driver.wait_for_expression("dialog.enlarged", "!element")


def test_sidebar_dialogs_close_after_link_click(driver):
    driver.open_page("intro", PHONE_VIEWPORT)
    driver.click(".bd-header-article button.primary-toggle")
    driver.click("dialog[open] a[href*='sparse_signals']")
    driver.wait_for_url(get_page_url("sparse_signals"))
    assert "Sparse" in driver.evaluate("h1", "element.textContent")

    driver.click(".bd-header-article button.secondary-toggle")
    driver.click("dialog[open] a[href='#summary']")
    driver.wait_for_expression("dialog[open]", "!element")
    driver.wait_for_expression("#summary", "Math.abs(element.getBoundingClientRect().y) < 200")


@pytest.mark.parametrize("name", ["which_solver", "claims"])
def test_text_tables_are_stacked_on_a_phone(driver, name):
    driver.open_page(name, PHONE_VIEWPORT)
    box = driver.evaluate("td", "element.getBoundingClientRect().toJSON()", index=1)
    assert box["width"] > 280
    assert box["right"] <= PHONE_VIEWPORT["width"]


@pytest.mark.parametrize(
    ("query", "expected_name"),
    [
        ("no atom twice", "no_atom_twice"),
        ("MAP-OMP", "augmented_dictionary"),
        ("CAMP", "_camp"),
        ("overcomplete_dct", "reference"),
    ],
)
def test_search_ranks_expected_page_first_with_plain_snippets(driver, query, expected_name):
    driver.page.set_viewport_size(DESKTOP_VIEWPORT)
    driver.page.goto(f"{get_page_url('search')}?q={query}")
    results_text = driver.wait_for_expression("#search-hits", "element.innerText")
    for markup in "\\", "$", "Show code", "Skip to", ".ipynb":
        assert markup not in results_text
    driver.click("#search-hits a")
    driver.wait_for_url(get_page_url(expected_name))
