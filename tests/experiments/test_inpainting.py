import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pursuitlib.experiments import inpainting, photograph_patches, psnr


@pytest.fixture(scope="module")
def priors():
    return inpainting.learn_priors(photograph_patches("chelsea", 2000))


def test_damage_has_the_requested_noise_and_missing_rate():
    damaged = inpainting.damage(np.full((2000, 64), 100.0), missing=0.7, noise_std=20)
    assert_array_equal(np.isnan(damaged.y), ~damaged.observed)
    assert damaged.observed.mean() == pytest.approx(0.3, abs=0.005)
    assert np.nanmean(damaged.y) == pytest.approx(100, abs=0.3)
    assert np.nanstd(damaged.y) == pytest.approx(20, abs=0.3)


def test_published_gain_over_camp_needs_max_atoms_limited_to_the_observed_count(priors):
    clean = photograph_patches(n_each=1000)
    damaged = inpainting.damage(clean, missing=0.9)

    def compute_psnrs(**options):
        return {
            method: psnr(clean, inpainting.solve(method, damaged, priors, **options).reconstruction)
            for method in inpainting.METHODS
        }

    default_psnrs = compute_psnrs()
    assert default_psnrs["map_omp"] - default_psnrs["omp"] > 6
    assert 0 < default_psnrs["map_omp"] - default_psnrs["camp"] < 2

    max_atoms = np.minimum(inpainting.MAX_ATOMS, damaged.observed.sum(axis=1))
    limited_psnrs = compute_psnrs(max_atoms=max_atoms)
    assert limited_psnrs["map_omp"] - limited_psnrs["omp"] > 6
    assert limited_psnrs["map_omp"] - limited_psnrs["camp"] > 4


def test_missing_rate_above_one_raises():
    with pytest.raises(ValueError, match="missing must be from 0 to 1, got 90"):
        inpainting.damage(np.zeros((1, 64)), missing=90)


def test_unknown_method_raises(priors):
    damaged = inpainting.damage(np.zeros((1, 64)), missing=0.5)
    with pytest.raises(ValueError, match=r"method must be one of .*got 'lasso'"):
        inpainting.solve("lasso", damaged, priors)
