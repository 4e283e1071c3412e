import pytest

from pursuitlib import plots


@pytest.mark.parametrize("line_property", ["color", "marker"])
def test_line_property_is_unique_to_each_solver(line_property):
    values = {plots.line_style(solver)[line_property] for solver in plots.COLORS}
    assert len(values) == len(plots.COLORS)
