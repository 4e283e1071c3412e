import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from pursuitbook.outputs import VALUES_MIME_TYPE
from tests.book.sample_book import write_chapter

BIBLIOGRAPHY = r"""
@book{one, author={M{\"u}ller, A.}, title={On {OMP}}, publisher={P}, year={2001}}
@article{many, author={Ant, A. and Bee, B. and Cat, C.}, title={T}, journal={J}, year={2002}}
"""
MARKDOWN_SOURCES = [
    "**Figure.** (fig-gain) A gain of {{gain}} dB at $\\sigma \\le 3$.\n\n## Next",
    "$$\na\n$$ (eq-a)\n\n$$\nb\n$$\n\n$$\nc\n$$ (eq-c)",
    "**Algorithm: Greed.** (alg-greed)\n\n1. Choose.",
    "By {{eq-c}}, {{fig-gain}} and {{alg-greed}}, {{@one}} is right {{(@many)}}.",
    "Not `{{gain}}`, nor $x^{{2}}$.",
]


@pytest.fixture
def chapter_path(tmp_path):
    """The only chapter of a book in `tmp_path`. It has an unexpanded marker of each kind."""
    (tmp_path / "book").mkdir()
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "book/references.bib").write_text(BIBLIOGRAPHY)
    path = tmp_path / "notebooks/01_first.ipynb"
    values_output = new_output("display_data", {VALUES_MIME_TYPE: {"gain": "6.1"}})
    code_cell = new_code_cell("pass", outputs=[values_output])
    write_chapter(path, code_cell, *map(new_markdown_cell, MARKDOWN_SOURCES))
    return path
