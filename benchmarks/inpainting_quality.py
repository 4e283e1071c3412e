"""The PSNR of `inpaint` and of its baselines. Every method gets the same degraded images."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import skimage
from matplotlib.cbook import get_sample_data

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.experiments import photograph, psnr
from pursuitlib.experiments.damage import survivors

from .inpainting_baselines import (
    inpaint_basic_nonlocal,
    inpaint_biharmonic,
    inpaint_fsr,
    inpaint_telea,
)
from .storage import Row

# Takes an image and its `observed` mask, and returns the restored image.
type InpaintingMethod = Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True)
class Degradation:
    damage: float | str  # the fraction of pixels missing at random, or a structured mask's name
    noise_std: float = 0
    impulse_probability: float = 0


SCRATCH_RADII = {"thin scratches": 1, "wide scratches": 4.5}
HOLE_SIZES = {"4×4 holes": 4, "16×16 blocks": 16, "40×40 holes": 40}
STRUCTURED_MASKS = ("text", *SCRATCH_RADII, "dead columns", "4×4 holes", "16×16 blocks")
PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg")

MISSING_80_PERCENT = [Degradation(damage=0.8), Degradation(damage=0.8, noise_std=10)]
MISSING_50_PERCENT = [Degradation(damage=0.5), Degradation(damage=0.5, noise_std=10)]
QUALITY_PARTS = {
    "grey": MISSING_80_PERCENT + MISSING_50_PERCENT,
    "textures": MISSING_80_PERCENT,
    "colour": MISSING_80_PERCENT,
    "impulses": [Degradation(damage=0.5, noise_std=10, impulse_probability=0.1)],
    "solid": [Degradation(damage=name) for name in STRUCTURED_MASKS],
    "terrain": [Degradation(damage=name) for name in (*STRUCTURED_MASKS, "40×40 holes")],
}


def make_observed_mask(
    shape: tuple[int, ...], damage: float | str, rng: np.random.Generator
) -> Array:
    row_count, column_count = shape
    if not isinstance(damage, str):
        return rng.random(shape) >= damage
    if damage == "text":
        return survivors(shape, damage)
    if damage == "dead columns":
        return np.broadcast_to(rng.random(column_count) > 0.05, shape).copy()
    if damage in SCRATCH_RADII:
        missing = np.zeros(shape, bool)
        for start, end in rng.integers(0, shape, (8, 2, 2)):
            missing[skimage.draw.line(*start, *end)] = True
        return ~skimage.morphology.isotropic_dilation(missing, SCRATCH_RADII[damage])
    # A grid of square holes, with a period of three times their size.
    hole_rows = np.arange(row_count) // HOLE_SIZES[damage] % 3 == 1
    hole_columns = np.arange(column_count) // HOLE_SIZES[damage] % 3 == 1
    return ~np.outer(hole_rows, hole_columns)


def load_terrain_orientations() -> list[Array]:
    """Load matplotlib's sample elevation model, scaled from 0 to 255, in eight orientations."""
    path = get_sample_data("jacksboro_fault_dem.npz", asfileobj=False)
    elevation = np.load(str(path))["elevation"].astype(float)
    elevation = skimage.exposure.rescale_intensity(elevation, out_range=(0, 255))
    return [np.rot90(image, k) for image in (elevation, elevation.T) for k in range(4)]


def load_rgb_photographs(photo_directory: Path) -> list[Array]:
    paths = sorted(
        path for path in photo_directory.iterdir() if path.suffix.lower() in PHOTO_SUFFIXES
    )
    if not paths:
        raise SystemExit(f"photo_directory must contain a PNG or JPEG file, got {photo_directory}")
    photographs = []
    for path in paths:
        image = skimage.util.img_as_float(skimage.io.imread(path))
        if image.ndim == 2:
            image = skimage.color.gray2rgb(image)
        photographs.append(255 * image[..., :3])
    return photographs


def load_images(part: str, photo_directory: Path) -> list[Array]:
    if part == "terrain":
        return load_terrain_orientations()
    if part == "textures":
        return [photograph(name)[-256:, -256:] for name in ("brick", "grass", "gravel")]
    photographs = load_rgb_photographs(photo_directory)
    if part == "colour":
        return photographs
    return [skimage.color.rgb2gray(image) for image in photographs]


def select_methods(part: str, noise_std: float, impulse_mask: Array) -> dict[str, InpaintingMethod]:
    """Return the methods that `part` compares, by their labels in the results."""
    has_structured_masks = part in ("solid", "terrain")
    inpaint = partial(pl.inpaint, noise_std=None if has_structured_masks else noise_std)

    def bind_options(**options: object) -> InpaintingMethod:
        inpaint_with_options = partial(inpaint, **options)
        return lambda image, observed: inpaint_with_options(image, observed=observed)

    def inpaint_known_impulses(image: Array, observed: Array) -> Array:
        return inpaint(image, observed=observed & ~impulse_mask)

    def inpaint_each_channel(image: Array, observed: Array) -> Array:
        return np.dstack([inpaint(image[..., channel], observed=observed) for channel in range(3)])

    if part == "impulses":
        return {
            "default, unaware": bind_options(),
            "outliers=True": bind_options(outliers=True),
            "default, told where": inpaint_known_impulses,
        }
    methods: dict[str, InpaintingMethod] = {
        "biharmonic": inpaint_biharmonic,
        "FSR (fast)": inpaint_fsr,
    }
    if has_structured_masks:
        methods["Telea"] = inpaint_telea
    methods["mixture"] = bind_options(method="mixture")
    if part in ("grey", "textures"):
        methods["plain non-local"] = partial(inpaint_basic_nonlocal, noise_std=noise_std)
    methods["default"] = bind_options()
    if part == "grey":
        methods["default, noise estimated"] = bind_options(noise_std="auto")
    if part == "colour":
        methods["default, channel by channel"] = inpaint_each_channel
    return methods


def evaluate_methods(
    part: str, clean: Array, degradation: Degradation, seed: int
) -> dict[str, float]:
    """Degrade `clean`, and return each method's PSNR: inside a structured mask, or everywhere."""
    rng = np.random.default_rng(seed)
    observed = make_observed_mask(clean.shape[:2], degradation.damage, rng)
    image = clean + degradation.noise_std * rng.standard_normal(clean.shape)
    impulse_mask = rng.random(observed.shape) < degradation.impulse_probability
    image[impulse_mask] = rng.uniform(0, 255, image[impulse_mask].shape)
    image[~observed] = 0

    evaluated = ~observed if isinstance(degradation.damage, str) else np.ones_like(observed)
    methods = select_methods(part, degradation.noise_std, impulse_mask)
    return {
        label: psnr(clean[evaluated], method(image, observed)[evaluated])
        for label, method in methods.items()
    }


def measure_quality(part: str, photo_directory: Path) -> Iterator[Row]:
    """Yield one row for each degradation and method, with the PSNR of each image."""
    images = load_images(part, photo_directory)
    for degradation in QUALITY_PARTS[part]:
        psnrs_by_method = defaultdict(list)
        for seed, clean in enumerate(images):
            for label, value in evaluate_methods(part, clean, degradation, seed).items():
                psnrs_by_method[label].append(round(value, 2))
        for label, psnrs in psnrs_by_method.items():
            yield {
                "part": part,
                "damage": degradation.damage,
                "noise_std": degradation.noise_std,
                "method": label,
                "psnr": psnrs,
            }
