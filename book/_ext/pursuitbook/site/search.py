"""Build the search index that book/_static/search.js reads.

Sphinx's own search has no phrase queries and ranks equally every page with a query word in any
heading. It extracts snippets from the raw page, which it cannot fetch from ``file://``.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from bs4 import BeautifulSoup, Tag
from docutils.nodes import document
from sphinx.application import Sphinx

from .plain_text import convert_tex_to_text

EXCLUDED_SELECTOR = (
    ".headerlink, .viewcode-link, .toctree-wrapper, .how-to-run, summary, "
    "div.math, .explorer, .cell_output table"
)


class Passage(TypedDict):
    """A section or an API entry, without the passages nested in it."""

    anchor: str
    heading: str
    terms: list[str]  # the terms that it defines, which are in bold
    text: str
    code: str


def _get_text(element: Tag) -> str:
    """Return the text of `element`, with each run of whitespace collapsed to one space."""
    return " ".join(element.get_text().split())


def _make_passage(element: Tag) -> Passage:
    heading = element.select_one("h1, h2, h3, h4, dt")
    if heading is None:
        raise ValueError(f"a passage must have a heading, got {_get_text(element)[:80]!r}")
    anchor = str(element.get("id") or heading.get("id", ""))
    return Passage(
        anchor=anchor,
        heading=_get_text(heading) if element.name == "section" else anchor,
        terms=[_get_text(term) for term in element.select("p > strong")],
        text=" ".join(map(_get_text, element.select("p"))),
        code=" ".join(map(_get_text, element.select("pre"))),
    )


def extract_passages(body_html: str) -> list[Passage]:
    """Return the passages of a page, in document order."""
    page = BeautifulSoup(body_html, "html.parser")
    for element in page.select(EXCLUDED_SELECTOR):
        element.extract()
    for formula in page.select("span.math"):
        tex = formula.get_text().removeprefix(r"\(").removesuffix(r"\)")
        formula.string = convert_tex_to_text(tex)
    elements = page.select("section, dl.py")
    for element in elements:
        element.extract()  # Detach it, so that its parent's passage excludes it.
    return [_make_passage(element) for element in elements]


class SearchIndex:
    """The passages of every page that one build writes."""

    def __init__(self) -> None:
        self._passages_by_page: dict[str, list[Passage]] = {}

    def add_page(
        self,
        app: Sphinx,
        page_name: str,
        template_name: str,
        context: Mapping[str, str],
        doctree: document | None,
    ) -> None:
        """Handle ``html-page-context``. Skip generated pages, which have no `doctree`."""
        if doctree is not None:
            self._passages_by_page[page_name] = extract_passages(context["body"])

    def write_script(self, app: Sphinx, error: Exception | None) -> None:
        """Handle ``build-finished``: write passages.js, unless the build raised `error`."""
        if error is None:
            script = f"const PAGES = {json.dumps(self._passages_by_page)};"
            Path(app.outdir, "passages.js").write_text(script)
