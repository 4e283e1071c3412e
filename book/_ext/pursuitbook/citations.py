"""Format author-year citations and reference-list entries from a BibTeX file."""

from pathlib import Path

from pybtex.backends.plaintext import Backend as PlainTextBackend
from pybtex.database import Entry
from pybtex.database.input.bibtex import Parser as BibtexParser
from pybtex.richtext import Text

VENUE_FIELDS = "journal", "booktitle", "publisher", "institution", "howpublished"

type Bibliography = dict[str, Entry]


def load_bibliography(path: Path) -> Bibliography:
    """Return the entries of the BibTeX file at `path`, by citation key."""
    return dict(BibtexParser().parse_file(path).entries)


def _convert_latex_to_text(latex: str) -> str:
    # Selecting the backend by name would scan every installed distribution on each call.
    return Text.from_latex(latex).render(PlainTextBackend())


def _get_surnames(entry: Entry) -> list[str]:
    return [
        _convert_latex_to_text(" ".join(author.prelast_names + author.last_names))
        for author in entry.persons["author"]
    ]


def format_citation(entry: Entry, *, parenthetical: bool) -> str:
    """Return "(Author, year)" if `parenthetical`, or else "Author (year)"."""
    surnames = _get_surnames(entry)
    authors = " and ".join(surnames) if len(surnames) < 3 else f"{surnames[0]} et al."
    year = entry.fields["year"]
    return f"({authors}, {year})" if parenthetical else f"{authors} ({year})"


def format_reference(entry: Entry) -> str:
    """Return the authors, year, title, venue and DOI of `entry` as one line of Markdown."""
    *leading_surnames, authors = _get_surnames(entry)
    if leading_surnames:
        authors = f"{', '.join(leading_surnames)} and {authors}"
    fields = entry.fields
    parts = [f"{authors} ({fields['year']})", _convert_latex_to_text(fields["title"])]
    venues = [fields[name] for name in VENUE_FIELDS if name in fields]
    if venues:
        parts.append(f"*{_convert_latex_to_text(venues[0])}*")
    if "doi" in fields:
        parts.append(f"<https://doi.org/{fields['doi']}>")
    return " ".join(part if part.endswith("?") else f"{part}." for part in parts)
