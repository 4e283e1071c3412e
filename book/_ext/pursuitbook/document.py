"""Expand the markers of one chapter or page into values, numbers, links and citations."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from . import citations, markers, storage
from .chapters import find_chapter_paths, get_chapter_name, get_chapter_number
from .exercises import CHECK_PREFIX
from .outputs import Cells, collect_values

RUN_INSTRUCTIONS = """\
> **To run this chapter** you need the book's own library, which is not the `pursuitlib` on PyPI.
> Download `greedy-pursuit.zip` from the top of any chapter on the book's site, and unpack it.
> In that directory run `pip install -r requirements.txt`, then `jupyter lab`.
> In a clone of the book, `make lab` does both."""
HIDDEN_SOURCE_TAGS = {"hide-input", "remove-input", "remove-cell"}


class Document:
    """A chapter in ``notebooks/``, or a page in ``book/``. Only chapters have numbered items.

    Attributes
    ----------
    values : dict
        The formatted values that the code cells recorded, by name.
    labels : dict
        The text of a cross-reference to each label, such as "(3.2)" or "Figure 3.1".
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._root = path.resolve().parents[1]
        self._is_chapter = path.suffix == ".ipynb"
        self._cells = storage.read_cells(path)
        self._counts_by_kind: Counter[str] = Counter()
        self._documents_by_name = {get_chapter_name(path): self}
        self._cited_keys: set[str] = set()
        self.values = collect_values(self._cells)
        self.labels: dict[str, str] = {}
        for cell in self._get_markdown_cells():
            cell.source = markers.restore_markers(markers.REFERENCE_LIST.sub("", cell.source))
            if self._is_chapter:
                cell.source = self._number_block(cell.source)
                cell.source = markers.LABELLED_EQUATION.sub(self._number_equation, cell.source)

    def render(self) -> str:
        """Return the file's contents with all generated text up to date."""
        for cell in self._get_markdown_cells():
            cell.source = self._expand_text(cell.source)
        cells = [cell for cell in self._cells if cell.source]
        if self._is_chapter:
            title = rf"# {get_chapter_number(self._path)}. \g<title>\n\n{RUN_INSTRUCTIONS}"
            cells[0].source = markers.CHAPTER_TITLE.sub(title, cells[0].source, count=1)
            for cell in cells:
                _update_source_hidden(cell)
        if self._cited_keys:
            cells.append(new_markdown_cell(self._format_reference_list(), id="references"))
        return storage.serialize_cells(cells, self._path.suffix)

    @cached_property
    def _bibliography(self) -> citations.Bibliography:
        return citations.load_bibliography(self._root / "book/references.bib")

    @cached_property
    def _chapter_paths(self) -> dict[str, Path]:
        return find_chapter_paths(self._root)

    def _get_markdown_cells(self) -> Cells:
        return [cell for cell in self._cells if cell.cell_type == "markdown"]

    def _assign_number(self, kind: str, label: str | None) -> str:
        """Return the next number for an item of `kind`, and record it under `label`."""
        if label in self.labels:
            raise ValueError(f"{self._path} defines the label {label!r} more than once")
        self._counts_by_kind[kind] += 1
        number = f"{get_chapter_number(self._path)}.{self._counts_by_kind[kind]}"
        if label:
            self.labels[label] = f"({number})" if kind == "Equation" else f"{kind} {number}"
        return number

    def _number_equation(self, equation: re.Match[str]) -> str:
        label = equation["label"]
        number = self._assign_number("Equation", label)
        return f'<a id="{label}"></a>\n\n$$\n{equation["tex"]}\n\\tag{{{number}}}\n$$'

    def _number_block(self, text: str) -> str:
        block = markers.parse_numbered_block(text)
        if block is None:
            return text
        heading = f"{block.kind} {self._assign_number(block.kind, block.label)}"
        if block.title:
            heading += f": {block.title}"
        heading = f"### {heading}" if block.kind == "Exercise" else f"**{heading}.**"
        if block.label:
            heading += f' <a id="{block.label}"></a>'
        return heading + block.body

    def _get_chapter_url(self, chapter_name: str) -> str:
        directory = "" if self._is_chapter else "../notebooks/"
        return directory + self._chapter_paths[chapter_name].name

    def _load_chapter(self, chapter_name: str) -> Document:
        if chapter_name not in self._documents_by_name:
            self._documents_by_name[chapter_name] = Document(self._chapter_paths[chapter_name])
        return self._documents_by_name[chapter_name]

    def _expand_text(self, text: str) -> str:
        try:
            text = markers.substitute_in_prose(markers.CHAPTER_LINK, self._expand_link, text)
            return markers.substitute_in_prose(markers.MARKER, self._expand_marker, text)
        except KeyError as error:
            raise ValueError(
                f"{self._path} refers to {error}, which is not the name of a value, a label, "
                "a chapter or an entry in references.bib"
            ) from None

    def _expand_link(self, link: re.Match[str]) -> str:
        """Put the target chapter's number into the URL and into text such as "chapter 3"."""
        number = get_chapter_number(self._chapter_paths[link["chapter"]])
        text = re.sub(r"^([Cc]hapter)(?:\s\d+\b|$)", rf"\1 {number}", link["text"])
        text = re.sub(r"^\d+(?=$|\. )", str(number), text)
        return f"[{text}]({self._get_chapter_url(link['chapter'])}{link['fragment'] or ''})"

    def _expand_marker(self, marker: re.Match[str]) -> str:
        content = marker["content"]
        if citation := markers.CITATION_CONTENT.fullmatch(content):
            return self._expand_citation(citation)
        chapter_name, _, name = content.rpartition(".")
        document = self._load_chapter(chapter_name) if chapter_name else self
        if re.fullmatch(markers.LABEL_PATTERN, name):
            url = self._get_chapter_url(chapter_name) if chapter_name else ""
            return f"[{document.labels[name]}]({url}#{name})"
        return f'<span data-value="{content}">{document.values[name]}</span>'

    def _expand_citation(self, citation: re.Match[str]) -> str:
        key = citation["key"]
        self._cited_keys.add(key)
        parenthetical = citation["parenthesis"] is not None
        text = citations.format_citation(self._bibliography[key], parenthetical=parenthetical)
        return f"[{text}](#cite-{key})"

    def _format_reference_list(self) -> str:
        entries = sorted(
            (citations.format_reference(self._bibliography[key]), key) for key in self._cited_keys
        )
        lines = [f'- <a id="cite-{key}"></a>{reference}' for reference, key in entries]
        return "## References\n\n" + "\n".join(lines)


def _update_source_hidden(cell: NotebookNode) -> None:
    """Collapse the source of `cell` in JupyterLab if the site collapses or omits it."""
    cell.metadata.pop("jupyter", None)
    if cell.cell_type != "code":
        return
    has_hiding_tag = not HIDDEN_SOURCE_TAGS.isdisjoint(cell.metadata.get("tags", []))
    if has_hiding_tag or cell.source.startswith(CHECK_PREFIX):
        cell.metadata["jupyter"] = {"source_hidden": True}
