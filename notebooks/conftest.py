"""Make nbval check the stored frames and the solutions folded in Markdown.

The cells of a notebook share one kernel and must run in order. Under
pytest-xdist that requires ``--dist loadfile``.
"""

import os
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from pursuitbook.exercises import list_cells_to_execute
from pursuitbook.storage import read_cells

os.environ.update(
    PURSUITLIB_EXPLORERS="check",
    PURSUITLIB_FRAMES=str(Path(__file__).parents[1] / "book/frames"),
    TQDM_DISABLE="1",
)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Append the solution cells to the items that nbval collected."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        cells = list_cells_to_execute(read_cells(collector.path))
        for cell_index in range(len(report.result), len(cells)):
            item = IPyNbCell.from_parent(
                collector,
                name=f"Cell {cell_index} (solutions)",
                cell_num=cell_index,
                cell=cells[cell_index],
                options=defaultdict(bool, check=collector.compare_outputs),
            )
            report.result.append(item)
    return report
