"""Read a chapter (.ipynb) or a page (.md) as a list of cells, and serialise it again.

A page stores each code cell in an HTML comment, followed by its output as Markdown and an end
comment with its recorded values. A chapter stores its solutions as `exercises` describes.
"""

import json
import re
from itertools import batched
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from .exercises import fold_solutions, make_markdown_cells, unfold_solutions
from .outputs import VALUES_MIME_TYPE, Cells, collect_values, convert_to_markdown

NOTEBOOK_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
# The groups are the source, the output and the JSON of the values. The last two are optional.
_PAGE_CODE_BLOCK = re.compile(
    r"^<!-- python\n(.*?)\n-->$(?:((?:(?!<!-- python).)*?)<!-- end (\{.*?\} )?-->)?",
    re.DOTALL | re.MULTILINE,
)


def _parse_page(text: str) -> Cells:
    leading_text, *parts = _PAGE_CODE_BLOCK.split(text)
    cells = make_markdown_cells(leading_text)
    for source, output_text, values_json, following_text in batched(parts, 4, strict=True):
        bundle = {
            "text/markdown": (output_text or "").strip(),
            VALUES_MIME_TYPE: json.loads(values_json or "{}"),
        }
        cells.append(new_code_cell(source, outputs=[new_output("display_data", bundle)]))
        cells += make_markdown_cells(following_text)
    return cells


def _serialize_page(cells: Cells) -> str:
    blocks = []
    for cell in cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
            continue
        blocks.append(f"<!-- python\n{cell.source}\n-->")
        blocks += convert_to_markdown(cell.outputs, attachments={})
        values = collect_values([cell])
        blocks.append(f"<!-- end {json.dumps(values)} -->" if values else "<!-- end -->")
    return "\n\n".join(block for block in blocks if block) + "\n"


def parse_cells(text: str, suffix: str) -> Cells:
    """Return the cells in `text`, the contents of a file whose name ends in `suffix`."""
    if suffix == ".md":
        return _parse_page(text)
    return unfold_solutions(nbformat.reads(text, as_version=4).cells)


def read_cells(path: Path) -> Cells:
    """Return the cells of the chapter or page at `path`."""
    return parse_cells(path.read_text(), path.suffix)


def serialize_cells(cells: Cells, suffix: str) -> str:
    """Return the contents of a file that stores `cells` and whose name ends in `suffix`."""
    if suffix == ".md":
        return _serialize_page(cells)
    notebook = new_notebook(cells=fold_solutions(cells), metadata=NOTEBOOK_METADATA)
    return nbformat.writes(notebook) + "\n"
