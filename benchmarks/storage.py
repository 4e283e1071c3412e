"""The JSON files in benchmarks/results/, from which book/results.md is generated."""

import json
from pathlib import Path

type Row = dict[str, str | float | list[float] | None]

RESULTS_DIRECTORY = Path(__file__).parent / "results"


def get_results_path(name: str) -> Path:
    return RESULTS_DIRECTORY / f"{name}.json"


def save_results(name: str, results: object) -> None:
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    text = json.dumps(results, indent=1, ensure_ascii=False)
    get_results_path(name).write_text(text + "\n")
