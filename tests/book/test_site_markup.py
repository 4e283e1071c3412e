"""Conversion of the stored Markdown to MyST."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from pursuitbook import storage
from pursuitbook.site.markup import convert_cells_to_myst
from tests.book.sample_book import expand_markers


def test_captions_equations_and_references_convert_to_myst(chapter_path):
    expand_markers(chapter_path)
    cells = convert_cells_to_myst(storage.read_cells(chapter_path), "first")
    options = cells[1].metadata["mystnb"]
    assert options["figure"]["caption"] == "A gain of 6.1 dB at $\\sigma \\le 3$."
    assert options["image"]["alt"] == "A gain of 6.1 dB at σ ≤ 3."
    assert cells[2].source == "## Next"
    assert cells[3].source.endswith("$$\nc\n$$ (first-eq-c)")
    assert cells[5].source.startswith("By {eq}`first-eq-c`, {ref}`Figure 1.1 <first-fig-gain>`")
    assert cells[5].source.endswith("{cite:t}`one` is right {cite:p}`many`.")


def test_caption_without_code_cell_raises():
    cells = [new_markdown_cell("Text."), new_markdown_cell("**Figure 1.1.** Caption.")]
    with pytest.raises(ValueError, match=r"must follow a code cell, but 'Caption\.'"):
        convert_cells_to_myst(cells, "first")


def test_only_import_cells_are_collapsed():
    cells = [new_code_cell("import a\nfrom b import c"), new_code_cell("import a\na.run()")]
    import_cell, mixed_cell = convert_cells_to_myst(cells, "first")
    assert import_cell.metadata["tags"] == ["hide-input"]
    assert "tags" not in mixed_cell.metadata
