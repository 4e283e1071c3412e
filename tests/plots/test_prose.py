import numpy as np

from pursuitlib import plots


def test_table_omits_the_sign_of_a_value_that_rounds_to_zero():
    markdown = plots.table(["a", "b", "c"], [[-1e-17, -0.5, np.int64(3)]]).data
    assert markdown.endswith("| 0.00 | -0.50 | 3 |")
