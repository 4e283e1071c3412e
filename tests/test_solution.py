"""The `Solution` type."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pursuitlib as pl

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("engine")]

ARRAY_FIELDS = [
    "support",
    "values",
    "n_atoms",
    "residual_norm",
    "weights",
    "stop_reason",
    "coef",
    "reconstruction",
]


def test_solution_is_immutable_and_independent_of_callers_dictionary():
    D = np.eye(3)
    Y = [[1, 2, 0], [0, 0, 3]]
    solution = pl.cmp(D, Y, max_atoms=2, max_reweights=0)
    D[:] = 7
    assert solution.support.tolist() == [[1, 0], [2, -1]]
    assert "n_atoms=1..2" in repr(solution)
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.values = 0
    for instance in solution, pickle.loads(pickle.dumps(solution)):
        instance.tocsr().data[:] = 0
        assert instance.reconstruction.tolist() == Y
        for field in ARRAY_FIELDS:
            with pytest.raises(ValueError, match="read-only"):
                getattr(instance, field)[0] = 0


@pytest.mark.parametrize("convert", [np.asarray, pl.Dictionary])
@pytest.mark.parametrize("atom_indices", [5, [0, 1, 2]])
def test_pickled_solution_stores_only_selected_atoms(convert, atom_indices):
    D = np.random.default_rng(0).normal(size=(300, 2000))
    y = D.T[atom_indices]
    solution = pl.omp(convert(D), y, max_atoms=1)
    pickled = pickle.dumps(solution)
    assert len(pickled) < 10_000
    assert_allclose(solution.reconstruction, y)
    assert_allclose(pickle.loads(pickled).reconstruction, y)
