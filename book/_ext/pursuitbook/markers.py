"""The syntax of generated text: the markers that an author writes, and their expanded forms."""

import re
from collections.abc import Callable
from dataclasses import dataclass

LABEL_PATTERN = r"(?:eq|fig|thm|alg|ex)-[\w-]+"
STATEMENT_KIND_PATTERN = "Theorem|Lemma|Proposition|Definition|Algorithm"
_LABEL_GROUP = rf"(?P<label>{LABEL_PATTERN})"

# As an author writes them.
MARKER = re.compile(r"\{\{(?P<content>[^{}\n]+)\}\}")
CITATION_CONTENT = re.compile(r"(?P<parenthesis>\()?@(?P<key>[\w-]+)\)?")
LABELLED_EQUATION = re.compile(rf"^\$\$\n(?P<tex>[^$]*?)\n\$\$ \({_LABEL_GROUP}\)$", re.MULTILINE)

# Expanded, as they are stored.
EXPANDED_VALUE = re.compile(r'<span data-value="(?P<name>[\w.]+)">(?P<value>.*?)</span>')
EXPANDED_CITATION = re.compile(r"\[(?P<parenthesis>\()?[^\[\]]*\]\(#cite-(?P<key>[\w-]+)\)")
EXPANDED_CROSS_REFERENCE = re.compile(
    rf"\[(?P<text>[^\[\]]*)\]\((?:[\w./]*?\d+_(?P<chapter>\w+)\.ipynb)?#{_LABEL_GROUP}\)"
)
EXPANDED_EQUATION = re.compile(
    rf'^<a id="{_LABEL_GROUP}"></a>\n\n\$\$\n(?P<tex>[^$]*?)\s*\\tag\{{[\d.]*\}}\n\$\$',
    re.MULTILINE,
)
REFERENCE_LIST = re.compile(r'\s*^## References\n\n- <a id="cite-.*', re.DOTALL | re.MULTILINE)

# In either form.
CHAPTER_TITLE = re.compile(
    r"# (?:\d+\. )?(?P<title>.*)(?:\n\n> \*\*To run this chapter.*(?:\n>.*)*)?"
)
CHAPTER_LINK = re.compile(
    r"\[(?P<text>[^\[\]]*)\]"
    r"\((?:\.\./notebooks/)?(?:\d+_)?(?P<chapter>\w+)\.ipynb(?P<fragment>#[^)\s]*)?\)"
)
_OPTIONAL_LABEL = rf'(?: \({_LABEL_GROUP}\)| <a id="(?P<anchor>{LABEL_PATTERN})"></a>)?'
_OPTIONAL_NUMBER = r"(?: (?P<number>\d+\.\d+))?"
_NUMBERED_HEADINGS = [
    re.compile(rf"\*\*(?P<kind>Figure){_OPTIONAL_NUMBER}(?P<title>)\.\*\*{_OPTIONAL_LABEL}"),
    re.compile(
        rf"\*\*(?P<kind>{STATEMENT_KIND_PATTERN}){_OPTIONAL_NUMBER}: "
        rf"(?P<title>[\s\S]+?)\.\*\*{_OPTIONAL_LABEL}"
    ),
    re.compile(
        rf"### (?P<kind>Exercise){_OPTIONAL_NUMBER}: (?P<title>.+?){_OPTIONAL_LABEL}$", re.MULTILINE
    ),
]
_CODE_OR_MATH = re.compile(r"```.*?```|`[^`]*`|\$\$.*?\$\$|(?<!\\)\$[^$]*\$", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class NumberedBlock:
    """A Markdown cell that is a figure caption, a statement or an exercise."""

    kind: str  # such as "Figure" or "Theorem"
    number: str | None  # such as "3.1"; None until it is expanded
    title: str  # empty for a figure
    label: str | None
    body: str  # the text after the heading and the label


def parse_numbered_block(text: str) -> NumberedBlock | None:
    """Parse the source of a Markdown cell. Return None if it has no numbered heading."""
    for pattern in _NUMBERED_HEADINGS:
        if heading := pattern.match(text):
            return NumberedBlock(
                kind=heading["kind"],
                number=heading["number"],
                title=heading["title"],
                label=heading["label"] or heading["anchor"],
                body=text[heading.end() :],
            )
    return None


def substitute_in_prose(
    pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str
) -> str:
    """Apply ``pattern.sub`` to `text`, skipping matches that start in code or mathematics."""
    verbatim_spans = [match.span() for match in _CODE_OR_MATH.finditer(text)]

    def replace_unless_verbatim(match: re.Match[str]) -> str:
        if any(start <= match.start() < end for start, end in verbatim_spans):
            return match[0]
        return replace(match)

    return pattern.sub(replace_unless_verbatim, text)


def _format_marker(content: str) -> str:
    return "{{" + content + "}}"


def _restore_citation(citation: re.Match[str]) -> str:
    content = f"@{citation['key']}"
    return _format_marker(f"({content})" if citation["parenthesis"] else content)


def _restore_cross_reference(link: re.Match[str]) -> str:
    prefix = f"{link['chapter']}." if link["chapter"] else ""
    return _format_marker(prefix + link["label"])


def restore_markers(text: str) -> str:
    """Convert the expanded equations, values, citations and cross-references back to markers."""
    text = EXPANDED_EQUATION.sub(r"$$\n\g<tex>\n$$ (\g<label>)", text)
    text = substitute_in_prose(EXPANDED_VALUE, lambda span: _format_marker(span["name"]), text)
    text = substitute_in_prose(EXPANDED_CITATION, _restore_citation, text)
    return substitute_in_prose(EXPANDED_CROSS_REFERENCE, _restore_cross_reference, text)
