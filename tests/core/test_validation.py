"""The scalar and array validators that every layer uses."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pursuitlib.core.validation import (
    as_boolean_mask,
    as_finite_array,
    as_numeric_array,
    as_real_array,
    check_integer,
    check_nonnegative_float,
)


@pytest.mark.parametrize("value", [3, np.uint8(3), np.int64(3)])
def test_check_integer_returns_builtin_int(value):
    result = check_integer("count", value, minimum=3)
    assert type(result) is int
    assert result == 3


@pytest.mark.parametrize(
    ("value", "error"), [(2, ValueError), (3.0, TypeError), (True, TypeError), ("3", TypeError)]
)
def test_check_integer_error_gives_name_and_value(value, error):
    with pytest.raises(error, match=f"^count .*{value!r}"):
        check_integer("count", value, minimum=3)


@pytest.mark.parametrize("value", [0, 2.5, np.float32(2.5), np.array(2.5)])
def test_check_nonnegative_float_returns_builtin_float(value):
    result = check_nonnegative_float("scale", value)
    assert type(result) is float
    assert result == value


@pytest.mark.parametrize("value", [0, -0.5, np.inf, np.nan])
def test_check_nonnegative_float_error_gives_name_and_value(value):
    with pytest.raises(ValueError, match=f"^scale .* {value}$"):
        check_nonnegative_float("scale", value, positive=True)


def test_as_numeric_array_does_not_copy():
    array = np.ones(3, np.float32)
    assert as_numeric_array("y", array) is array


def test_as_finite_array_returns_double_precision_copy():
    array = np.ones(3)
    assert not np.shares_memory(as_finite_array("mean", array), array)
    assert as_finite_array("mean", array.astype(np.float32)).dtype == np.float64
    assert as_finite_array("mean", array.astype(np.complex64)).dtype == np.complex128


def test_as_real_array_rejects_complex_dtype():
    with pytest.raises(TypeError, match=r"^image .*complex"):
        as_real_array("image", [1j])


def test_as_boolean_mask_converts_zeros_and_ones():
    assert_array_equal(as_boolean_mask([1.0, 0.0]), np.array([True, False]), strict=True)
