# %% [markdown]
# # Lab 3: A robust pursuit
#
# You will write a pursuit that finds for itself which samples are wrong, and use it to remove
# clicks from music. After this lab you will be able to
#
# - estimate the scale of errors among which there are outliers;
# - turn errors into weights, and fit by iteratively reweighted least squares;
# - put the weights inside a pursuit, and say when they do harm.
#
# **Read first:** chapter {{outliers}}, as far as the section on the cautious rule. Lab 1 comes
# before this one, but none of its code is needed.
#
# {{instructions}}

# %%
from collections.abc import Callable

import numpy as np
from IPython.display import display

import pursuitlib as pl
from checks import lab3 as check
from pursuitlib import plots
from pursuitlib.experiments import photograph_patches, psnr, sound

# %% [markdown]
# ## Part 1. A robust scale (15 minutes, 2 marks)
#
# To call an error large, we need the usual size of the errors, and the outliers must not set it.
# Half of the draws from $\mathcal N(0, \sigma^2)$ lie within $0.6745 \, \sigma$ of zero. Turn
# that fact into an estimate of $\sigma$ that a minority of wrong samples cannot make arbitrarily
# large. Measure each error from zero, and not from the errors' own centre. One pass is enough
# here, where the library makes four.


# %%
def robust_scale(e: np.ndarray) -> float:
    """Estimate sigma from errors that, outliers apart, are centred on zero."""
    # BEGIN SOLUTION
    return 1.4826 * np.median(np.abs(e))
    # END SOLUTION


check.robust_scale(robust_scale)

# %% [markdown]
# ## Part 2. Weights (15 minutes, 2 marks)
#
# Tukey's biweight {{outliers.eq-tukey}}, with the cutoff $c > 0$, is
#
# $$ w(e) = \left( 1 - e^2 / c^2 \right)^2 \quad \text{for } |e| < c , $$
#
# and 0 for larger errors. The function `bold` then joins your two parts into the book's bold rule.


# %%
def biweight(e: np.ndarray, c: float) -> np.ndarray:
    """Return one weight for each error in e."""
    # BEGIN SOLUTION
    return np.maximum(1 - (e / c) ** 2, 0) ** 2
    # END SOLUTION


def bold(e: np.ndarray) -> np.ndarray:
    """Return Tukey's biweights, with the cutoff at 3.5 times the robust scale."""
    return biweight(e, max(3.5 * robust_scale(e), 1e-12))  # the scale of an exact fit is 0


check.biweight(biweight)

# %% [markdown]
# ## Part 3. A weighted fit (20 minutes, 2 marks)
#
# The columns of `A` are the $k$ chosen atoms. Find the $u$ that minimises $\sum_i w_i e_i^2$,
# where $e = y - Au$. You can solve {{outliers.eq-weighted}}, or scale the rows so that the problem
# becomes one of ordinary least squares. The second way is the more accurate. Some weights are zero.


# %%
def weighted_fit(A: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the k coefficients of the weighted least-squares fit."""
    # BEGIN SOLUTION
    row_scales = np.sqrt(w)
    return np.linalg.lstsq(row_scales[:, None] * A, row_scales * y)[0]
    # END SOLUTION


check.weighted_fit(weighted_fit)

# %% [markdown]
# ## Part 4. Reweighting (25 minutes, 2 marks)
#
# The weights depend on the fit, and the fit on the weights, so we alternate. In one round, compute
# the errors of the present coefficients, turn them into weights, and fit again. Start from `u`,
# and do exactly `rounds` rounds. The rule `weigh` is any function from errors to weights, such as
# `bold`; the check passes one of its own.


# %%
def reweight(
    A: np.ndarray, y: np.ndarray, u: np.ndarray, weigh: Callable, rounds: int
) -> np.ndarray:
    """Return the k coefficients after `rounds` iterations of reweighted least squares."""
    # BEGIN SOLUTION
    for _ in range(rounds):
        u = weighted_fit(A, y, weigh(y - A @ u))
    return u
    # END SOLUTION


check.reweight(reweight)

# %% [markdown]
# ## Part 5. The pursuit (45 minutes, 4 marks)
#
# Start from an empty support $S$ and $x = 0$. Then, `max_atoms` times:
#
# 1. Compute the errors $e = y - Dx$, and their weights $w$ by `weigh`.
# 2. Score each atom by $|d_j^\top W e| / \|d_j\|$, where $W$ has $w$ on its diagonal. Add to $S$
#    the best atom that is not yet in it. The atoms have unequal norms, and none is zero.
# 3. Refit $x_S$ by `reweight`, starting from its present value, which is 0 for the new atom.


# %%
def robust_pursuit(
    D: np.ndarray, y: np.ndarray, weigh: Callable, max_atoms: int, rounds: int
) -> np.ndarray:
    """Return the code, with all M entries."""
    # BEGIN SOLUTION
    atom_norms = np.linalg.norm(D, axis=0)
    S = []
    x = np.zeros(D.shape[1])
    for _ in range(max_atoms):
        errors = y - D @ x
        scores = np.abs(D.T @ (weigh(errors) * errors)) / atom_norms
        scores[S] = -1
        S.append(int(np.argmax(scores)))
        x[S] = reweight(D[:, S], y, x[S], weigh, rounds)
    return x
    # END SOLUTION


check.robust_pursuit(robust_pursuit)

# %% [markdown]
# ## Part 6. Music and patches (60 minutes, 8 marks)
#
# We take 16 frames of 256 samples from a recording of strings (Brahms, played by the US Army
# Strings; public domain), and code each with 24 out of 512 cosines. A click adds to one sample 5
# to 15 times the music's root mean square. With weights of 1 your pursuit is OMP, so one function
# gives both methods.

# %%
cosines = pl.overcomplete_dct(patch_size=256, n_atoms=512, ndim=1)
music = sound("strings")[: 256 * 256].reshape(256, 256)[::16]
rng = np.random.default_rng(0)
clicks = music.std() * rng.uniform(5, 15, music.shape) * rng.choice([-1, 1], music.shape)
# A sample has a click if its value here is below the click fraction.
click_uniforms = rng.random(music.shape)


def restore_all(D: np.ndarray, Y: np.ndarray, weigh: Callable, max_atoms: int) -> np.ndarray:
    """Return your pursuit's reconstruction of each row of Y."""
    rounds = 1 if weigh is np.ones_like else 5
    return np.array([D @ robust_pursuit(D, y, weigh, max_atoms, rounds) for y in Y])


def snr(estimate: np.ndarray) -> float:
    """Return the ratio of the clean music's energy to the error's, in decibels."""
    return float(10 * np.log10(np.sum(music**2) / np.sum((music - estimate) ** 2)))


frame = music[5] + np.where(click_uniforms[5] < 0.05, clicks[5], 0)
fig, axes = plots.figure(2, 1, sharex=True, sharey=True)
for ax, title, weigh in (axes[0], "OMP", np.ones_like), (axes[1], "Bold rule", bold):
    ax.plot(frame, ".", color=plots.MUTED)
    ax.plot(restore_all(cosines, [frame], weigh, 24)[0], color=plots.ACCENT)
    ax.set(title=title, ylabel="amplitude")
axes[1].set_xlabel("sample")
display(fig)

# %% [markdown]
# **Experiment A** (1 mark). Put clicks on 0%, 2%, 10% and 30% of the samples. Print the `snr` of
# four rules: weights of 1; `bold`; the biweight with its cutoff at 7 times `robust_scale`; and the
# biweight with its cutoff at 3.5 times the standard deviation of the errors.

# %%
# BEGIN SOLUTION
weight_functions = (
    np.ones_like,
    bold,
    lambda e: biweight(e, 7 * robust_scale(e)),
    lambda e: biweight(e, 3.5 * e.std()),
)
snr_by_fraction = {}
for click_fraction in 0, 0.02, 0.1, 0.3:
    corrupted = music + np.where(click_uniforms < click_fraction, clicks, 0)
    estimates = [restore_all(cosines, corrupted, weigh, 24) for weigh in weight_functions]
    snr_by_fraction[click_fraction] = [snr(estimate) for estimate in estimates]
    print(click_fraction, np.round(snr_by_fraction[click_fraction], 1))
omp_snr, bold_snr, wide_cutoff_snr, std_cutoff_snr = np.transpose(list(snr_by_fraction.values()))
assert std_cutoff_snr[1] > 14 and std_cutoff_snr[2] < 3
assert abs(std_cutoff_snr[3] - omp_snr[3]) < 0.5
assert 6 < omp_snr[0] - bold_snr[0] < 8
assert omp_snr[0] - wide_cutoff_snr[0] < 0.5
assert wide_cutoff_snr[2] == max(snr_by_fraction[0.1])
assert wide_cutoff_snr[3] < 0 < bold_snr[3]
# END SOLUTION

# %% [markdown]
# **Question 1** (2 marks). The last rule has the same weight function as the bold one. Where does
# it fail, and why? Estimate its cutoff at that share, and compare it with the size of a click.

# %% [markdown] tags=["answer"]
# It works at 2%, loses most of its gain at 10%, and is no better than OMP at 30% (1 mark). In units
# of the music's root mean square a click is about 10, so at 10% the standard deviation is about $10
# \sqrt{0.1} \approx 3$ and the cutoff about 11. Most clicks lie below that and keep some weight:
# they have set the scale by which they are judged, which is called masking (1 mark).

# %% [markdown]
# **Question 2** (2 marks). What does the bold rule cost when there are no clicks, and why? Is
# the wider cutoff a remedy?

# %% [markdown] tags=["answer"]
# The bold rule loses about 7 dB to OMP. Its errors include the music that is not yet explained, so
# it rejects good samples, and the scale shrinks as it fits the rest. Its efficiency of 86% on
# Gaussian noise explains under 1 dB (1 mark). The wider cutoff costs almost nothing without clicks
# and is the best rule at 10%, but at 30% the clicks inflate the median enough to come under it. No
# one cutoff suits every share (1 mark).

# %% [markdown]
# **Experiment B** (1 mark). The patches below, from scikit-image's `camera` (CC0), have slight
# noise and no outliers. Fit them with 10 atoms, by OMP and by the bold rule, and print
# `psnr(patches, estimate)`. Show the patch on which the bold rule does worst, its fit, and the
# weights of its errors. `plots.image_row` takes a dictionary of titles and 8 × 8 pictures, with
# values from 0 to 255.

# %%
dct = pl.overcomplete_dct()
patches = np.random.default_rng(1).normal(photograph_patches("camera", 100), 1)
# BEGIN SOLUTION
omp_fits = restore_all(dct, patches, np.ones_like, 10)
robust_fits = restore_all(dct, patches, bold, 10)
print(f"OMP {psnr(patches, omp_fits):.1f} dB, bold rule {psnr(patches, robust_fits):.1f} dB")
worst_index = np.argmax(np.linalg.norm(patches - robust_fits, axis=1))
worst_patch = patches[worst_index]
worst_fit = robust_fits[worst_index]
weights = bold(worst_patch - worst_fit)
assert worst_patch[weights == 0].mean() > 2 * np.median(worst_patch)
panels = {"Patch": worst_patch, "Fit": worst_fit, "Weights": 255 * weights}
display(plots.image_row({title: pixels.reshape(8, 8) for title, pixels in panels.items()}))
# END SOLUTION

# %% [markdown]
# **Question 3** (2 marks). Which pixels does the bold rule reject, and why does no later atom
# repair that? Propose a test that would tell such pixels from clicks.

# %% [markdown] tags=["answer"]
# It rejects a real feature that covers a minority of the pixels, here a bright edge. Their weights
# are zero, so they add nothing to any score and no atom is chosen for them (1 mark). A feature
# covers neighbouring pixels, so some atom removes more of it than rejecting one pixel does, which
# is not so for a click. That is the cautious rule; accept any test of this kind (1 mark).
