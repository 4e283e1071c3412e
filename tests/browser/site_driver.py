"""Operate the built site through a Playwright page or a `FirefoxPage`."""

import json

from playwright.sync_api import Error as PlaywrightError

from tests.browser.built_site import WAIT_FOR_MATHJAX, get_page_url
from tests.browser.firefox import BidiError
from tests.browser.polling import wait_until

TIMEOUT_SECONDS = 30
# Scroll to an element. Return a point in it if it is stationary and not covered, or else null.
FIND_CLICK_POINT = """async (element, xFraction) => {
    element.scrollIntoView({block: "center", behavior: "instant"});
    const box = element.getClientRects()[0];
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    if (document.getAnimations().some(({playState}) => playState == "running")) return null;
    if (JSON.stringify(box) != JSON.stringify(element.getClientRects()[0])) return null;
    const point = [box.x + xFraction * box.width, box.y + box.height / 2];
    return element.contains(document.elementFromPoint(...point)) ? point : null;
}"""


class SiteDriver:
    """In each `expression`, ``element`` is the match of `selector` at `index`."""

    def __init__(self, page):
        self.page = page

    def open_page(self, name_suffix, viewport):
        self.page.set_viewport_size(viewport)
        self.page.goto(get_page_url(name_suffix))
        self.page.evaluate(WAIT_FOR_MATHJAX)

    def evaluate(self, selector, expression, index=0):
        element = f"document.querySelectorAll({json.dumps(selector)})[{index}]"
        return self.page.evaluate(f"(element => {expression})({element})")

    def wait_for_expression(self, selector, expression, index=0):
        """Return the value of `expression` once it is true."""

        def evaluate_if_loaded():
            try:
                return self.evaluate(selector, expression, index)
            except PlaywrightError, BidiError:  # A navigation replaced the document.
                return None

        return wait_until(evaluate_if_loaded, f"{expression} on {selector}", TIMEOUT_SECONDS)

    def wait_for_url(self, url):
        """Wait until the page at `url`, with any fragment, has loaded.

        A changed URL is not sufficient. During a navigation Firefox may expose a temporary
        about:blank document, whose ``readyState`` is "complete" and whose timers are discarded.
        """
        has_url = f"location.href.startsWith({json.dumps(url)})"
        self.wait_for_expression("body", f"{has_url} && document.readyState == 'complete'")

    def go_back(self):
        # Return from the script before the navigation destroys its document.
        self.page.evaluate("void setTimeout(() => history.back())")

    def click(self, selector, index=0, x_fraction=0.5):
        """Click on an element, at `x_fraction` of its width."""
        expression = f"({FIND_CLICK_POINT})(element, {x_fraction})"
        self.page.mouse.click(*self.wait_for_expression(selector, expression, index))
