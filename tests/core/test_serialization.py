"""Atomic writes and the validation of saved files, through `GaussianPrior`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pursuitlib as pl

COV = np.array([[4, 1.2, 0], [1.2, 1, -0.3], [0, -0.3, 2]])


@pytest.fixture
def prior_path(tmp_path):
    path = tmp_path / "prior.npz"
    pl.GaussianPrior(np.zeros(3), COV).save(path)
    return path


def test_interrupted_save_preserves_existing_file(prior_path, monkeypatch):
    def write_partially(file, **_):
        file.write(b"PK partial archive")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez_compressed", write_partially)
    with pytest.raises(KeyboardInterrupt):
        pl.GaussianPrior([0], [[1]]).save(prior_path)
    assert_array_equal(pl.GaussianPrior.load(prior_path).cov, COV)
    assert list(prior_path.parent.iterdir()) == [prior_path]


def test_truncated_file_raises(prior_path):
    contents = prior_path.read_bytes()
    for length in range(len(contents)):
        prior_path.write_bytes(contents[:length])
        with pytest.raises(ValueError, match="truncated"):
            pl.GaussianPrior.load(prior_path)


def test_corrupted_byte_raises_or_leaves_arrays_exact(prior_path):
    contents = prior_path.read_bytes()
    for index in range(len(contents)):
        corrupted = bytearray(contents)
        corrupted[index] ^= 0xFF
        prior_path.write_bytes(corrupted)
        try:
            prior = pl.GaussianPrior.load(prior_path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert_array_equal(prior.cov, COV)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"weights": [1]}, "another program"),
        ({"kind": "NonzeroPrior", "version": 1}, "holds a NonzeroPrior"),
        ({"kind": "GaussianPrior", "version": 3}, "version 3.*upgrade"),
        ({"kind": "GaussianPrior", "version": 1, "mean": [{}], "cov": [[1]]}, "another program"),
    ],
)
def test_incompatible_file_raises(tmp_path, arrays, message):
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        pl.GaussianPrior.load(tmp_path / "other.npz")


def test_tilde_expands_to_home_directory(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    pl.GaussianPrior([3], [[1]]).save("~/prior.npz")
    assert (tmp_path / "prior.npz").exists()
    assert pl.GaussianPrior.load("~/prior.npz").mean == [3]
