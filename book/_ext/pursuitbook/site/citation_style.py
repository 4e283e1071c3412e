"""An author-year citation style with parentheses, which matches the notebooks' citations."""

from dataclasses import dataclass, field

from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle


def _make_bracket_style() -> BracketStyle:
    return BracketStyle(left="(", right=")")


@dataclass
class ParenthesesReferenceStyle(AuthorYearReferenceStyle):
    bracket_parenthetical: BracketStyle = field(default_factory=_make_bracket_style)
    bracket_textual: BracketStyle = field(default_factory=_make_bracket_style)


def register_citation_style() -> None:
    """Register the style under the name that ``bibtex_reference_style`` has in _config.yml."""
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round", ParenthesesReferenceStyle)
