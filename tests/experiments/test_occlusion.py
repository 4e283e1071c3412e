import pytest
from numpy.testing import assert_array_equal

from pursuitlib.experiments.occlusion import OCCLUDERS, occlude


@pytest.mark.parametrize("occluder", OCCLUDERS)
def test_only_the_occluded_square_changes(occluder):
    faces = occlude(occluder, side=7)
    assert_array_equal(faces.y != faces.clean, faces.covered)
    assert_array_equal(faces.covered.sum(axis=1), 49)
    assert faces.y.min() >= 0
    assert faces.y.max() <= 1


@pytest.mark.parametrize(
    ("occluder", "side", "message"),
    [
        ("scarf", 11, "occluder must be one of .*got 'scarf'"),
        ("noise", 26, "side must be from 0 to 25, got 26"),
    ],
)
def test_invalid_argument_raises(occluder, side, message):
    with pytest.raises(ValueError, match=message):
        occlude(occluder, side)
