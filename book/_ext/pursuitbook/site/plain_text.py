"""Convert TeX and Markdown to plain text, for alt text and search snippets."""

import re
import unicodedata

OPERATOR_NAMES = {"log", "exp", "min", "max", "cos", "sin", "det"}
SYMBOLS_BY_COMMAND = {
    "%": "%",
    "|": "‖",
    "approx": "≈",
    "cdot": "·",
    "dots": "…",
    "ell": "ℓ",
    "ge": "≥",
    "in": "∈",
    "infty": "∞",
    "lambda": "λ",  # Unicode spells this letter "lamda".
    "Lambda": "Λ",
    "le": "≤",
    "lVert": "‖",
    "mid": "|",
    "ne": "≠",
    "pm": "±",
    "propto": "∝",
    "rVert": "‖",
    "sqrt": "√",
    "sum": "Σ",
    "times": "×",
    "to": "→",
    "top": "ᵀ",
}


def _convert_command(command: re.Match[str]) -> str:
    name = command[1]
    if name in OPERATOR_NAMES:
        return name
    if name in SYMBOLS_BY_COMMAND:
        return SYMBOLS_BY_COMMAND[name]
    letter_case = "capital" if name[0].isupper() else "small"
    try:
        return unicodedata.lookup(f"greek {letter_case} letter {name}")
    except KeyError:  # an accent, font or spacing command
        return ""


def convert_tex_to_text(tex: str) -> str:
    """Return `tex` with Unicode symbols for its commands, and without braces."""
    text = re.sub(r"\\[td]?frac(\d|\{[^{}]*\})(\d|\{[^{}]*\})", r"\1/\2", tex)
    text = re.sub(r"\\([A-Za-z]+|.)", _convert_command, text)
    return re.sub(r"[{}]|\^(?=ᵀ)", "", text)


def convert_markdown_to_text(markdown: str) -> str:
    """Return `markdown` on one line, without links, HTML tags, emphasis or TeX."""
    unlinked = re.sub(r"\[([^\[\]]*)\]\([^)]*\)", r"\1", markdown)
    parts = unlinked.split("$")  # Prose is at the even indices, and TeX at the odd ones.
    parts[::2] = [re.sub(r"<[a-z/].*?>|[*`]", "", prose) for prose in parts[::2]]
    parts[1::2] = [convert_tex_to_text(tex) for tex in parts[1::2]]
    return " ".join("".join(parts).split())
