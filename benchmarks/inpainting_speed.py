"""The time and the peak memory of `inpaint`, and of FSR on the smaller images."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import skimage

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.experiments import psnr

from .inpainting_baselines import inpaint_fsr
from .processes import run_module
from .storage import Row


@dataclass(frozen=True, kw_only=True)
class ImageFormat:
    row_count: int
    column_count: int
    is_colour: bool


LARGEST_FORMAT = ImageFormat(row_count=3000, column_count=4000, is_colour=True)
SPEED_PARTS = {
    "256x256-grey": ImageFormat(row_count=256, column_count=256, is_colour=False),
    "256x256-colour": ImageFormat(row_count=256, column_count=256, is_colour=True),
    "512x512-grey": ImageFormat(row_count=512, column_count=512, is_colour=False),
    "512x512-colour": ImageFormat(row_count=512, column_count=512, is_colour=True),
    "1024x1024-grey": ImageFormat(row_count=1024, column_count=1024, is_colour=False),
    "1024x1024-colour": ImageFormat(row_count=1024, column_count=1024, is_colour=True),
    "3000x4000-colour": LARGEST_FORMAT,
    "scratch": LARGEST_FORMAT,
    "hole": LARGEST_FORMAT,
}
STRUCTURED_MASK_PARTS = ("scratch", "hole")
# On a larger image FSR takes minutes, so only the default method is timed, on two threads.
MAX_COMPARED_PIXEL_COUNT = 512 * 512


def make_mosaic(image_format: ImageFormat) -> Array:
    """Tile two photographs that are not in the prior's training set."""
    tile = np.hstack(
        [skimage.data.chelsea()[:, 100:356], skimage.data.stereo_motorcycle()[0][:300]]
    )
    pad_widths = [(0, image_format.row_count), (0, image_format.column_count)]
    if image_format.is_colour:
        pad_widths.append((0, 0))
    else:
        tile = skimage.util.img_as_ubyte(skimage.color.rgb2gray(tile))
    mosaic = np.pad(tile, pad_widths, mode="symmetric")
    return mosaic[: image_format.row_count, : image_format.column_count].copy()


def make_speed_mask(part: str, shape: tuple[int, ...]) -> Array:
    """Return the `observed` mask: one scratch, one hole, or 80% of the pixels missing."""
    row_count, column_count = shape
    if part == "scratch":
        # A diagonal, five pixels high. int16 keeps the temporary arrays small.
        scratch_rows = (0.75 * np.arange(column_count)).astype(np.int16)
        return abs(np.arange(row_count, dtype=np.int16)[:, None] - scratch_rows) > 2
    if part == "hole":
        observed = np.ones(shape, bool)
        observed[1200:1500, 1800:2200] = False
        return observed
    return np.random.default_rng(0).random(shape) >= 0.8


def get_peak_rss_bytes() -> int:
    """Return this process's peak resident set size. macOS counts it in bytes, Linux in KiB."""
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max_rss if sys.platform == "darwin" else 1024 * max_rss


def time_method(part: str, method: str) -> Row:
    """Time `method`, which is "fsr" or a method of `inpaint`, in this process."""
    clean = make_mosaic(SPEED_PARTS[part])
    observed = make_speed_mask(part, clean.shape[:2])
    damaged = clean.copy()
    damaged[~observed] = 0

    def restore_image(image: Array, mask: Array) -> Array:
        if method == "fsr":
            return inpaint_fsr(image, mask)
        if part in STRUCTURED_MASK_PARTS:
            return pl.inpaint(image, observed=mask, method=method)
        return pl.inpaint(image, observed=mask, method=method, noise_std="auto")

    restore_image(damaged[:64, :64], observed[:64, :64])  # loads or compiles the kernels
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    restored = restore_image(damaged, observed)
    seconds = time.perf_counter() - start_time
    cpu_seconds = time.process_time() - start_cpu_time
    return {
        "seconds": round(seconds, 3),
        "cpu_seconds": round(cpu_seconds, 3),
        "peak_mb": round(get_peak_rss_bytes() / 1e6),
        "psnr": round(psnr(clean, restored), 2),
    }


def time_in_subprocess(part: str, method: str, thread_count: int) -> Row:
    """Call `time_method` in a new process, so that the peak memory is that of one method."""
    output = run_module("benchmarks.inpainting", "--time", part, method, thread_count=thread_count)
    return json.loads(output)


def measure_speed(part: str) -> Iterator[Row]:
    image_format = SPEED_PARTS[part]
    is_compared = image_format.row_count * image_format.column_count <= MAX_COMPARED_PIXEL_COUNT
    # FSR is single-threaded, so one measurement serves both thread counts.
    fsr_row = time_in_subprocess(part, "fsr", thread_count=2) if is_compared else {}
    thread_counts = [1, 2] if is_compared else [2]
    for thread_count in thread_counts:
        mixture_row = time_in_subprocess(part, "mixture", thread_count) if is_compared else {}
        yield {
            "part": part,
            "rows": image_format.row_count,
            "columns": image_format.column_count,
            "colour": image_format.is_colour,
            "threads": thread_count,
            **time_in_subprocess(part, "nonlocal", thread_count),
            "mixture_seconds": mixture_row.get("seconds"),
            "fsr_seconds": fsr_row.get("seconds"),
            "fsr_psnr": fsr_row.get("psnr"),
        }
