"""The book's Sphinx extension, and the document format that it shares with tools/.

The top-level modules read and write the chapters and pages, in the format that book/authoring.md
describes. They do not import Sphinx. The `site` subpackage converts that format for the website.
"""

lazy from sphinx.application import Sphinx
lazy from sphinx.util.typing import ExtensionMetadata

lazy from .site import anchors, citation_style, markup, search


def setup(app: Sphinx) -> ExtensionMetadata:
    """Register the citation style and the event handlers."""
    citation_style.register_citation_style()
    # Handlers of one event run in this order. `rewrite_anchors` reads converted Markdown.
    app.connect("source-read", markup.rewrite_source)
    app.connect("source-read", anchors.rewrite_anchors)
    search_index = search.SearchIndex()
    app.connect("html-page-context", search_index.add_page)
    app.connect("build-finished", search_index.write_script)
    # Worker processes would each fill their own copy of `search_index`.
    return {"parallel_read_safe": True, "parallel_write_safe": False}
