"""Convert a page's links to chapter sections from JupyterLab's anchors to MyST's.

JupyterLab keeps a heading's capitals and punctuation in its anchor, and MyST removes them.
"""

import re
from urllib.parse import unquote

from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.application import Sphinx

NOTEBOOK_ANCHOR = re.compile(r"(?<=\.ipynb#)[^)\s]+(?=\))")


def rewrite_anchors(app: Sphinx, docname: str, source: list[str]) -> None:
    """Handle ``source-read``: convert the anchors in ``source[0]`` if `docname` is a page."""
    if docname.startswith("book/"):
        source[0] = NOTEBOOK_ANCHOR.sub(lambda match: default_slugify(unquote(match[0])), source[0])
