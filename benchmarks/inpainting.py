"""Quality, speed and memory of `inpaint`, written to benchmarks/results/inpainting.json.

    python -m benchmarks.inpainting [PHOTO_DIRECTORY] [--only PART ...]

Quality is measured only if a directory of photographs is given. Speed is measured on a mosaic of
scikit-image's photographs, with 80% of the pixels missing, one scratch or one hole.
A part that is not run keeps its stored rows.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

from .inpainting_quality import QUALITY_PARTS, measure_quality
from .inpainting_speed import SPEED_PARTS, measure_speed, time_method
from .storage import Row, get_results_path, save_results

PARTS = [*QUALITY_PARTS, *SPEED_PARTS]


def replace_stored_rows(section: str, part: str, rows: Iterable[Row]) -> None:
    """Print `rows`, and store them as the rows of `part` in the "quality" or "speed" `section`."""
    new_rows = list(rows)
    print(*new_rows, sep="\n", flush=True)
    path = get_results_path("inpainting")
    results = json.loads(path.read_text()) if path.exists() else {"quality": [], "speed": []}
    other_rows = [row for row in results[section] if row["part"] != part]
    results[section] = other_rows + new_rows
    results[section].sort(key=lambda row: PARTS.index(row["part"]))
    save_results("inpainting", results)


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmark pursuitlib.inpaint.")
    parser.add_argument(
        "photo_directory", nargs="?", type=Path, help="photographs on which to measure quality"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        part, method = arguments.time
        print(json.dumps(time_method(part, method)))
        return

    for part in arguments.only:
        if part in SPEED_PARTS:
            replace_stored_rows("speed", part, measure_speed(part))
        elif arguments.photo_directory is None:
            print(f"{part}: skipped, since photo_directory was not given")
        else:
            replace_stored_rows("quality", part, measure_quality(part, arguments.photo_directory))


if __name__ == "__main__":
    main()
