"""Expansion of markers into the stored Markdown."""

import re

import pytest
from nbformat.v4 import new_markdown_cell

from pursuitbook.document import Document
from tests.book.sample_book import expand_markers, write_chapter


def strip_markup(markdown):
    """Remove the HTML tags and the link syntax."""
    return re.sub(r"<.*?>|\]\(.*?\)|\[", "", markdown)


def test_markers_expand_to_plain_markdown(chapter_path):
    markdown = expand_markers(chapter_path)
    for expected_text in (
        "# 1. Title",
        "**Figure 1.1.**  A gain of 6.1 dB",
        "c\n\\tag{1.2}\n$$",
        "**Algorithm 1.1: Greed.**",
        "By (1.2), Figure 1.1 and Algorithm 1.1, Müller (2001) is right (Ant et al., 2002).",
        "Not `{{gain}}`, nor $x^{{2}}$.",
        "Müller (2001). On OMP. *P*.",
    ):
        assert expected_text in strip_markup(markdown)
    link_targets = set(re.findall(r"\]\(#(.*?)\)", markdown))
    anchors = set(re.findall('<a id="(.*?)">', markdown))
    assert link_targets <= anchors


def test_text_updates_when_chapter_number_and_value_change(chapter_path, tmp_path):
    page_path = tmp_path / "book/page.md"
    page_path.write_text("{{first.gain}} by {{first.eq-c}} in [chapter](first.ipynb).")
    assert strip_markup(expand_markers(page_path)) == "6.1 by (1.2) in chapter 1."

    expand_markers(chapter_path)
    renamed_path = chapter_path.rename(chapter_path.with_name("12_first.ipynb"))
    renamed_path.write_text(renamed_path.read_text().replace('"6.1"', '"7.0"'))

    page_markdown = expand_markers(page_path)
    assert strip_markup(page_markdown) == "7.0 by (12.2) in chapter 12."
    assert page_markdown.count("(../notebooks/12_first.ipynb") == 2
    assert "**Figure 12.1.**  A gain of 7.0 dB" in strip_markup(expand_markers(renamed_path))


@pytest.mark.parametrize(
    "marker",
    ["{{missing}}", "{{eq-missing}}", "{{missing.gain}}", "{{@missing}}", "[link](missing.ipynb)"],
)
def test_undefined_name_raises(chapter_path, marker):
    path = chapter_path.with_name("02_second.ipynb")
    write_chapter(path, new_markdown_cell(marker))
    with pytest.raises(ValueError, match=r"02_second.ipynb refers to '(eq-)?missing'"):
        Document(path).render()


def test_duplicate_label_raises(chapter_path):
    write_chapter(chapter_path, new_markdown_cell("$$\na\n$$ (eq-a)\n\n$$\nb\n$$ (eq-a)"))
    with pytest.raises(ValueError, match="defines the label 'eq-a' more than once"):
        Document(chapter_path)
