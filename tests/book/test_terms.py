"""The index of terms."""

import re

from nbformat.v4 import new_code_cell, new_markdown_cell

from pursuitbook.terms import build_term_index
from tests.book.project import ROOT
from tests.book.sample_book import write_chapter


def test_stored_index_is_current():
    expected_output = f"-->\n\n{build_term_index(ROOT)}\n\n<!--"
    page_text = (ROOT / "book/terms.md").read_text()
    assert expected_output in page_text, "run `make refresh FILES=book/terms.md`"


def test_index_excludes_block_titles_and_code(chapter_path, tmp_path):
    sources = [
        "> **To run this chapter** do so.\n\nA **zero\nestimate**, `a**2 + b**2`.",
        "## Atoms, codes (and more)\n\n**Atom** is a term, and so is **gOMP**.",
        "**Algorithm 1.1: A box.** It has a **pivot**.\n\n### On $p$\n\nAgain the **atom**.",
    ]
    write_chapter(chapter_path, *map(new_markdown_cell, sources), new_code_cell("x = 2**3 * 4**5"))
    link = "[1: Atoms, codes (and more)](../notebooks/01_first.ipynb#Atoms,-codes-%28and-more%29)"
    assert re.findall("(?m)^- (.*)", build_term_index(tmp_path)) == [
        f"Atom, {link}",
        f"gOMP, {link}",
        f"Pivot, {link}",
        "Zero estimate, [1: Introduction](../notebooks/01_first.ipynb)",
    ]
