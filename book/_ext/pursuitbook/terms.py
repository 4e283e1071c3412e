"""Build the index of terms from the bold text of the chapters."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from . import markers, storage
from .chapters import find_chapter_paths, get_chapter_number
from .exercises import is_solution

_BOLD_DELIMITER = re.compile(r"\*\*")
# NUL replaces each bold delimiter outside code and mathematics before this pattern is applied.
# It skips exercise headings, which are admonitions on the site, and headings that contain markup,
# whose anchors differ between viewers. Their terms are listed under the preceding heading.
_HEADING_OR_BOLD = re.compile(
    r"^#{2,3} (?!Exercise )(?P<heading>[^$`*<\n]+)$|(?P<blockquote>^> )?\0(?P<bold>[^\0]+)\0",
    re.MULTILINE,
)


def _iterate_terms(chapter_path: Path) -> Iterator[tuple[str, str]]:
    """Yield each term and the heading of its section, which is empty before the first heading."""
    heading = ""
    for cell in storage.read_cells(chapter_path):
        if cell.cell_type != "markdown" or is_solution(cell):
            continue
        text = markers.substitute_in_prose(_BOLD_DELIMITER, lambda _: "\0", cell.source)
        for match in _HEADING_OR_BOLD.finditer(text):
            if match["heading"]:
                heading = match["heading"].strip()
                continue
            is_block_title = match["blockquote"] or match["bold"].endswith(".")
            if not is_block_title:
                yield " ".join(match["bold"].split()), heading


def _format_section_link(chapter_path: Path, heading: str) -> str:
    """Return a link with JupyterLab's anchor, which `site.anchors` converts for the site."""
    url = f"../notebooks/{chapter_path.name}"
    if heading:
        url += "#" + quote(heading.replace(" ", "-"), safe=",:'?")
    return f"[{get_chapter_number(chapter_path)}: {heading or 'Introduction'}]({url})"


def _make_sort_key(term: str) -> str:
    text = re.sub("[-–]", " ", term.replace(r"\ell_", "l"))
    return re.sub(r"[^\w ]", "", text).casefold()


def _capitalize_term(term: str) -> str:
    """Capitalise the first letter of `term`, unless it starts in mixed case, as "gOMP" does."""
    if term[:2].islower():
        return term[0].upper() + term[1:]
    return term


def build_term_index(root: Path) -> str:
    """Return Markdown that lists the terms of the project at `root`, grouped by first letter."""
    terms_by_key: dict[str, str] = {}
    links_by_key: defaultdict[str, list[str]] = defaultdict(list)
    for chapter_path in find_chapter_paths(root).values():
        for term, heading in _iterate_terms(chapter_path):
            key = _make_sort_key(term)
            terms_by_key.setdefault(key, _capitalize_term(term))
            link = _format_section_link(chapter_path, heading)
            if link not in links_by_key[key]:
                links_by_key[key].append(link)
    sections = []
    for letter, keys in groupby(sorted(terms_by_key), lambda key: key[0].upper()):
        entries = [f"- {terms_by_key[key]}, {'; '.join(links_by_key[key])}" for key in keys]
        sections.append(f"## {letter}\n\n" + "\n".join(entries))
    return "\n\n".join(sections)
