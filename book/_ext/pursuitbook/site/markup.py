"""Convert the stored Markdown to MyST figures, admonitions, cross-references and citations.

The chapters contain no MyST, because notebook viewers do not render it. book/authoring.md lists
the markup that they use instead.
"""

import ast
import re
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook, new_output
from sphinx.application import Sphinx

from .. import exercises, markers, storage
from ..chapters import get_chapter_name
from ..outputs import VALUES_MIME_TYPE, Cells, get_output_metadata
from .explorers import publish_explorer
from .plain_text import convert_markdown_to_text

# The title and the CSS class of the admonition for a cell that starts with each prefix.
ADMONITIONS_BY_PREFIX = {
    "**Predict.**": ("Predict, then try it", "tip"),
    "**Note.**": ("Note", "note"),
    "**Proof.**": ("Proof", "proof"),
}
RUN_INSTRUCTIONS_HTML = """\
<details class="how-to-run"><summary>Run this chapter on your computer</summary>
<p>Download <a href="../downloads/greedy-pursuit.zip">greedy-pursuit.zip</a>, which holds every
notebook and the wheel of the book's library. (The <code>pursuitlib</code> on PyPI is unrelated.)
Unpack it, and in that directory, with Python 3.15, run</p>
<pre>pip install -r requirements.txt
jupyter lab notebooks/{file_name}</pre></details>"""


def _convert_citation(citation: re.Match[str]) -> str:
    role = "cite:p" if citation["parenthesis"] else "cite:t"
    return f"{{{role}}}`{citation['key']}`"


def _convert_inline_markup(text: str, chapter_name: str) -> str:
    """Convert the values, equations, citations and cross-references in `text`.

    Sphinx's labels are global, so each gets the name of its chapter as a prefix.
    """

    def convert_cross_reference(link: re.Match[str]) -> str:
        target = f"{link['chapter'] or chapter_name}-{link['label']}"
        if link["label"].startswith("eq-"):
            return f"{{eq}}`{target}`"
        return f"{{ref}}`{link['text']} <{target}>`"

    text = markers.REFERENCE_LIST.sub("", text)
    text = markers.EXPANDED_VALUE.sub(r"\g<value>", text)
    text = markers.EXPANDED_EQUATION.sub(rf"$$\n\g<tex>\n$$ ({chapter_name}-\g<label>)", text)
    text = markers.EXPANDED_CITATION.sub(_convert_citation, text)
    return markers.EXPANDED_CROSS_REFERENCE.sub(convert_cross_reference, text)


def _format_admonition(title: str, css_class: str, body: str, target: str | None = None) -> str:
    lines = [f"::::::{{admonition}} {' '.join(title.split())}", f":class: {css_class}"]
    if target:
        lines.append(f":name: {target}")
    return "\n".join([*lines, "", body.strip(), "::::::"])


def _attach_caption(
    cell: NotebookNode | None, caption: str, target: str, chapter_name: str
) -> None:
    """Make the image that `cell` outputs a figure with `caption`."""
    if cell is None or cell.cell_type != "code":
        raise ValueError(f"a caption must follow a code cell, but {caption!r} does not")
    cell.metadata.setdefault("mystnb", {}).update(
        figure={"caption": _convert_inline_markup(caption, chapter_name), "name": target},
        image={"alt": convert_markdown_to_text(caption)},
    )


def _convert_markdown(text: str, previous_cell: NotebookNode | None, chapter_name: str) -> str:
    """Return the MyST for a Markdown cell's `text`. A caption moves to `previous_cell`."""
    for prefix, (title, css_class) in ADMONITIONS_BY_PREFIX.items():
        if text.startswith(prefix):
            body = _convert_inline_markup(text.removeprefix(prefix), chapter_name)
            return _format_admonition(title, css_class, body)
    block = markers.parse_numbered_block(text)
    if block is None:
        return _convert_inline_markup(text, chapter_name)
    label = block.label or f"{block.kind}-{block.number}"
    target = f"{chapter_name}-{label}".lower()
    if block.kind == "Figure":
        caption, _, remaining_text = block.body.strip().partition("\n\n")
        _attach_caption(previous_cell, caption, target, chapter_name)
        return _convert_inline_markup(remaining_text, chapter_name)
    title = f"{block.kind} {block.number}: {block.title}"
    body = _convert_inline_markup(block.body, chapter_name)
    return _format_admonition(title, block.kind.lower(), body, target)


def _has_only_imports(source: str) -> bool:
    if not source.startswith(("import ", "from ")):
        return False
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(source).body)


def _convert_code_cell(cell: NotebookNode) -> None:
    """Remove the recorded values, omit the call of a listing, and collapse a cell of imports."""
    cell.outputs = [
        output for output in cell.outputs if VALUES_MIME_TYPE not in output.get("data", {})
    ]
    if re.fullmatch(r"(plots\.)?source\([^()]*\)", cell.source):
        cell.metadata["tags"] = ["remove-input", "listing"]
    elif _has_only_imports(cell.source):
        cell.metadata["tags"] = ["hide-input"]
        cell.metadata["mystnb"] = {
            "code_prompt_show": "Show imports",
            "code_prompt_hide": "Hide imports",
        }


def convert_cells_to_myst(cells: Cells, chapter_name: str) -> Cells:
    """Convert `cells` in place, and return those that the site shows.

    Answer and check cells are omitted. Each solution is wrapped in a ``details`` element.
    """
    site_cells: Cells = []
    exercise_number = ""
    for solution_number, group in groupby(cells, exercises.get_solution_number):
        if solution_number is not None:
            summary = f"<summary>Solution to Exercise {exercise_number}</summary>"
            site_cells.append(new_markdown_cell(f'<details class="solution">{summary}'))
        for cell in group:
            if heading := exercises.match_exercise_heading(cell):
                exercise_number = heading["number"]
            if cell.cell_type == "markdown":
                previous_cell = site_cells[-1] if site_cells else None
                cell.source = _convert_markdown(cell.source, previous_cell, chapter_name)
            elif cell.source.startswith((exercises.ANSWER_PREFIX, exercises.CHECK_PREFIX)):
                continue
            else:
                _convert_code_cell(cell)
            site_cells.append(cell)
        if solution_number is not None:
            site_cells.append(new_markdown_cell("</details>"))
    return site_cells


def _embed_widgets(cell: NotebookNode, frames_directory: Path, output_directory: Path) -> None:
    """Replace the placeholder outputs of explorers and audio players by working HTML."""
    site_outputs = []
    stored_outputs = iter(cell.outputs)
    for output in stored_outputs:
        if archive_name := get_output_metadata(output, "frames"):
            html = publish_explorer(frames_directory / archive_name, output_directory)
            next(stored_outputs, None)  # Skip the notice that follows the static image.
        else:
            html = get_output_metadata(output, "players") or ""
        site_outputs.append(new_output("display_data", {"text/html": html}) if html else output)
    cell.outputs = site_outputs


def _convert_page(cells: Cells) -> str:
    blocks = []
    for cell in cells:
        if cell.cell_type == "markdown":
            blocks.append(_convert_inline_markup(cell.source, chapter_name=""))
        else:
            blocks.append(cell.outputs[0].data["text/markdown"])
    return "\n\n".join(blocks)


def _convert_chapter(app: Sphinx, path: Path, cells: Cells) -> str:
    instructions = RUN_INSTRUCTIONS_HTML.format(file_name=path.name)
    title = rf"# \g<title>\n\n{instructions}"
    cells[0].source = markers.CHAPTER_TITLE.sub(title, cells[0].source, count=1)
    for cell in cells:
        if cell.cell_type == "code":
            _embed_widgets(cell, Path(app.srcdir, "book/frames"), Path(app.outdir))
    site_cells = convert_cells_to_myst(cells, get_chapter_name(path))
    return nbformat.writes(new_notebook(cells=site_cells, metadata=storage.NOTEBOOK_METADATA))


def rewrite_source(app: Sphinx, docname: str, source: list[str]) -> None:
    """Handle ``source-read``: replace ``source[0]`` by its MyST equivalent."""
    path = Path(app.env.doc2path(docname))
    cells = storage.parse_cells(source[0], path.suffix)
    source[0] = _convert_page(cells) if path.suffix == ".md" else _convert_chapter(app, path, cells)
