import pytest

from pursuitlib.experiments.damage import DAMAGE, survivors


@pytest.mark.parametrize("kind", DAMAGE)
def test_mask_has_observed_and_missing_pixels(kind):
    observed = survivors((90, 300, 3), kind)
    assert observed.shape == (90, 300)
    assert 0.1 < observed.mean() < 0.995


def test_unknown_kind_raises():
    with pytest.raises(ValueError, match=r"kind must be one of scratches.*got 'dust'"):
        survivors((9, 9), "dust")
