# %% [markdown]
# # Lab 1: Orthogonal matching pursuit
#
# You will write OMP from three small pieces, and use it to restore a photograph that has lost
# most of its pixels. After this lab you will be able to
#
# - choose an atom, and refit a support, when the atoms have any lengths;
# - stop a pursuit at the level of the noise;
# - treat missing samples correctly, and say when OMP cannot fill them.
#
# **Read first:** chapter {{sparse_signals}}, and chapter {{greedy_pursuits}} as far as
# {{greedy_pursuits.alg-omp}}.
#
# {{instructions}}

# %%
import numpy as np

import pursuitlib as pl
from checks import lab1 as check
from pursuitlib import plots
from pursuitlib.experiments import psnr, sparse_signals, toy

# %% [markdown]
# ## Part 1. The best atom (25 minutes, 3 marks)
#
# The dictionary `D` has the shape (N, M), with one atom $d_j$ in each column. By
# {{greedy_pursuits.eq-score}}, the energy that atom $j$ can remove from a residual $r$ is
#
# $$ \frac{(d_j^\top r)^2}{\|d_j\|^2} . $$
#
# Return the index of the atom that removes most. The atoms have unequal norms. Some may be zero,
# as happens when samples are missing, and those score 0. Use no loop over the atoms.


# %%
def best_atom(D: np.ndarray, r: np.ndarray) -> int:
    """Return the index of the atom with the highest score for the residual r."""
    # BEGIN SOLUTION
    atom_norms = np.linalg.norm(D, axis=0)
    scores = np.abs(D.T @ r) / np.where(atom_norms > 0, atom_norms, 1)
    return int(np.argmax(scores))
    # END SOLUTION


check.best_atom(best_atom)

# %% [markdown]
# ## Part 2. The fit (20 minutes, 2 marks)
#
# The support `S` is a list of one or more indices, in the order in which they were chosen. Find
# the code $x$ that is zero outside $S$ and minimises $\|y - Dx\|$. Its residual is orthogonal to
# every atom in $S$, by {{greedy_pursuits.eq-normal}}. `np.linalg.lstsq` solves least-squares
# problems; the solution is the first thing that it returns.


# %%
def fit(D: np.ndarray, y: np.ndarray, S: list[int]) -> np.ndarray:
    """Return the least-squares code on the support S, with all M entries."""
    # BEGIN SOLUTION
    x = np.zeros(D.shape[1])
    x[S] = np.linalg.lstsq(D[:, S], y)[0]
    return x
    # END SOLUTION


check.fit(fit)

# %% [markdown]
# ## Part 3. The loop (45 minutes, 4 marks)
#
# Put the two together, as in {{greedy_pursuits.alg-omp}}. Start from an empty support and a code
# of zeros. Stop as soon as the residual's norm is at most `tol`, which may be before the first
# step, or when the support has `max_atoms` atoms.


# %%
def omp(D: np.ndarray, y: np.ndarray, max_atoms: int, tol: float) -> np.ndarray:
    """Return the code that OMP finds for y, with all M entries."""
    # BEGIN SOLUTION
    S = []
    x = np.zeros(D.shape[1])
    r = y
    while len(S) < max_atoms and np.linalg.norm(r) > tol:
        S.append(best_atom(D, r))
        x = fit(D, y, S)
        r = y - D @ x
    return x
    # END SOLUTION


check.omp(omp)

# %% [markdown]
# Watch it work on a signal of five atoms. Before you run the cell, predict whether the
# coefficient of the first atom will change after the first step.

# %%
atoms, (true_code,), (signal,) = sparse_signals(1, N=30, M=60, K=5, seed=2)
true_support = np.flatnonzero(true_code)
for k in range(1, 6):
    print(f"step {k}:", omp(atoms, signal, k, 1e-9)[true_support].round(2))
print("truth: ", true_code[true_support].round(2))

# %% [markdown]
# ## Part 4. Noise and gaps (30 minutes, 3 marks)
#
# The boolean array `observed` says which $n$ of the $N$ samples were seen. The other entries of
# `y` mean nothing, and may be NaN. The seen ones have noise of standard deviation $\sigma$, so
# by {{sparse_signals.eq-tolerance}} we stop at
#
# $$ \tau = 1.1 \, \sigma \sqrt n . $$
#
# Find a code from the observed samples with your `omp`. Return $D \hat x$, the estimate of the
# clean signal at all $N$ samples.


# %%
def restore(
    D: np.ndarray, y: np.ndarray, observed: np.ndarray, sigma: float, max_atoms: int
) -> np.ndarray:
    """Return the estimate of the clean signal, with all N samples."""
    # BEGIN SOLUTION
    tol = 1.1 * sigma * np.sqrt(observed.sum())
    return D @ omp(D[observed], y[observed], max_atoms, tol)
    # END SOLUTION


check.restore(restore)

# %% [markdown]
# ## Part 5. A photograph (60 minutes, 8 marks)
#
# We cut part of a photograph (scikit-image's `camera`, CC0) into 256 patches of 8 × 8 pixels, add
# noise with $\sigma = 10$, and delete pixels at random. Each patch is restored by itself, in the
# overcomplete DCT. The PSNR measures the result: 3 dB more is half the squared error.

# %%
dct = pl.overcomplete_dct()
clean = toy.to_blocks(toy.portrait()[16:144, 56:184])
rng = np.random.default_rng(0)
noisy = clean + rng.normal(0, 10, clean.shape)
# A pixel is observed if its value here exceeds the missing fraction.
mask_uniforms = rng.random(clean.shape)


def restore_all(Y: np.ndarray, observed: np.ndarray, sigma: float) -> np.ndarray:
    """Restore each row of Y, assuming noise of standard deviation sigma."""
    return np.array([restore(dct, y, mask, sigma, 32) for y, mask in zip(Y, observed, strict=True)])


observed = mask_uniforms > 0.5
panels = {
    "Clean": clean,
    "Half missing": np.where(observed, noisy, np.nan),
    "Restored": restore_all(noisy, observed, 10),
}
plots.image_row({title: toy.from_blocks(patches) for title, patches in panels.items()})

# %% [markdown]
# **Experiment A** (1 mark). With half of the pixels missing, tell the pursuit that $\sigma$ is
# 2.5, 5, 10, 20 and 40 in turn, while the real noise stays at 10. Print `psnr(clean, estimate)`
# for each.

# %%
# BEGIN SOLUTION
psnr_by_sigma = {}
for assumed_sigma in 2.5, 5, 10, 20, 40:
    psnr_by_sigma[assumed_sigma] = psnr(clean, restore_all(noisy, observed, assumed_sigma))
print({sigma: round(value, 1) for sigma, value in psnr_by_sigma.items()})
assert psnr_by_sigma[2.5] < psnr_by_sigma[10] > psnr_by_sigma[40]
assert abs(psnr_by_sigma[10] - psnr_by_sigma[20]) < 0.3
# END SOLUTION

# %% [markdown]
# **Question 1** (2 marks). Which values do best? Say what goes wrong on each side of them.

# %% [markdown] tags=["answer"]
# The true value and twice it are about equal, and the PSNR falls on both sides. Told too little,
# the pursuit goes on after the patch is explained: its further atoms fit the noise, and make errors
# in the gaps (1 mark). Told too much, it stops before it has the edges, and many patches stay flat
# (1 mark).

# %% [markdown]
# **Experiment B** (1 mark). With 20%, 50%, 70% and 90% of the pixels missing, and $\sigma = 10$,
# print the PSNR of three estimates:
#
# 1. your `restore`;
# 2. `restore` with the gaps set to zero, and every pixel declared observed;
# 3. a flat patch, at the mean of that patch's observed pixels (or 128 if it has none).

# %%
# BEGIN SOLUTION
psnr_by_fraction = {}
for missing_fraction in 0.2, 0.5, 0.7, 0.9:
    masks = mask_uniforms > missing_fraction
    means = [y[mask].mean() if mask.any() else 128 for y, mask in zip(noisy, masks, strict=True)]
    estimates = {
        "masked": restore_all(noisy, masks, 10),
        "zero-filled": restore_all(np.where(masks, noisy, 0), np.ones_like(masks), 10),
        "flat": np.outer(means, np.ones(64)),
    }
    psnrs = {name: psnr(clean, estimate) for name, estimate in estimates.items()}
    psnr_by_fraction[missing_fraction] = psnrs
    print(missing_fraction, np.round(list(psnrs.values()), 1))
beats_flat_patch = [psnrs["masked"] > psnrs["flat"] for psnrs in psnr_by_fraction.values()]
assert beats_flat_patch == [True, True, True, False]
assert psnr_by_fraction[0.2]["zero-filled"] < psnr_by_fraction[0.2]["masked"] - 10
# END SOLUTION

# %% [markdown]
# **Question 2** (2 marks). The second estimate is poor even with 20% missing. What problem does it
# solve, and why does a close fit make it worse?

# %% [markdown] tags=["answer"]
# It approximates a patch that really has black pixels at those places (1 mark). They are far above
# the noise, so the pursuit spends its atoms on reproducing them, and the closer its fit, the closer
# the gaps come to zero. A gap must put no constraint on the fit (1 mark).

# %% [markdown]
# **Question 3** (2 marks). From what share of missing pixels does the flat patch beat OMP? OMP
# fits the observed pixels better than the flat patch does, so why does it lose? What information
# would help it?

# %% [markdown] tags=["answer"]
# Between 70% and 90%. At 90% a patch keeps about six pixels, and among 256 atoms some match those
# by chance. OMP takes them, and nothing limits what they do in the gaps (1 mark). The flat patch
# assumes that neighbouring pixels are alike. A prior on which atoms occur, and how strongly, would
# give OMP that knowledge; so would overlapping patches, in part (1 mark).
