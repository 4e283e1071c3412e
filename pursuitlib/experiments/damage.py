"""Synthetic damage masks for testing inpainting."""

import numpy as np
from PIL import Image, ImageDraw

from ..core.types import Array
from .arguments import check_choice

DAMAGE = {
    "scratches": "Scratches",
    "text": "Overlaid text",
    "hole": "A large hole",
    "half": "50% missing",
    "most": "80% missing",
}
_MISSING_PROBABILITIES = {"half": 0.5, "most": 0.8}
_SCRATCH_COUNT = 12
_TEXT_LINE_COUNT = 12
_OVERLAID_TEXT = "Every patch chooses its own prior. "


def survivors(shape: tuple[int, ...], kind: str, seed: int = 0) -> Array:
    """Return the `observed` mask, one value per pixel, for a `kind` of `DAMAGE`.

    >>> round(float(survivors((100, 200, 3), "most").mean()), 1)
    0.2
    """
    check_choice("kind", kind, DAMAGE)
    rng = np.random.default_rng(seed)
    height, width = shape[:2]
    if kind in _MISSING_PROBABILITIES:
        return rng.random((height, width)) >= _MISSING_PROBABILITIES[kind]
    mask = Image.new("1", (width, height), color=1)
    if kind == "scratches":
        _draw_scratches(mask, rng)
    elif kind == "text":
        _draw_text(mask)
    else:
        _draw_central_hole(mask)
    return np.array(mask)


def _draw_scratches(mask: Image.Image, rng: np.random.Generator) -> None:
    drawing = ImageDraw.Draw(mask)
    line_width = max(2, min(mask.size) // 100)
    for endpoints in rng.random((_SCRATCH_COUNT, 2, 2)) * mask.size:
        drawing.line(endpoints.ravel().tolist(), fill=0, width=line_width)


def _draw_text(mask: Image.Image) -> None:
    shorter_side = min(mask.size)
    repeat_count = 1 + mask.width // max(shorter_side, 8)
    line = _OVERLAID_TEXT * repeat_count
    text = "\n".join(line[offset:] for offset in range(_TEXT_LINE_COUNT))
    ImageDraw.Draw(mask).text((2, 0), text, fill=0, font_size=max(8, shorter_side // 9))


def _draw_central_hole(mask: Image.Image) -> None:
    centre_x = mask.width // 2
    centre_y = mask.height // 2
    radius = min(mask.size) // 10
    bounds = (centre_x - radius, centre_y - radius, centre_x + radius, centre_y + radius)
    ImageDraw.Draw(mask).rectangle(bounds, fill=0)
