# %% [markdown]
# # Lab 4: Learning a dictionary
#
# You will write the method of optimal directions (MOD), which learns atoms from examples, and
# test whether they beat the DCT on photographs that it has not seen. After this lab you will be
# able to
#
# - refit every atom at once, by least squares;
# - keep the atoms at unit norm, and replace those that no code uses;
# - learn from signals with gaps, and judge a dictionary on held-out signals.
#
# **Read first:** chapter {{greedy_pursuits}}, and chapter {{learning_dictionary}} on MOD and on
# missing samples.
#
# {{instructions}}

# %%
import numpy as np
from IPython.display import display

import pursuitlib as pl
from checks import lab4 as check
from pursuitlib import plots
from pursuitlib.experiments import photograph_patches

# %% [markdown]
# Throughout, `Y` holds one signal of N samples in each row, and `X` its code of M entries in the
# same row. `D` has the shape (N, M). So the fit is `X @ D.T`, and we want sparse codes and a small
#
# $$ \|Y - X D^\top\|_F^2 , $$
#
# which is the sum of all the squared errors. MOD lowers it by turns: a pursuit finds $X$ for
# the present $D$, and least squares finds $D$ for that $X$.
#
# ## Part 1. Fit the atoms (20 minutes, 2 marks)
#
# Minimise the sum over $D$, for a given $X$. An atom that no code uses is called dead. Its
# column of $X$ is zero, so $X^\top X$ is singular. Your function must still work, and may return
# any finite values for that atom. `np.linalg.lstsq` accepts a singular matrix, and many
# right-hand sides at once.


# %%
def fit_atoms(Y: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the least-squares dictionary, of shape (N, M). Its atoms are not rescaled."""
    # BEGIN SOLUTION
    return np.linalg.lstsq(X, Y)[0].T
    # END SOLUTION


check.fit_atoms(fit_atoms)

# %% [markdown]
# ## Part 2. Fix the scale (15 minutes, 2 marks)
#
# Doubling an atom and halving its coefficients changes no fit, so nothing holds the lengths of
# the atoms in place. Give each atom the norm 1, and change the codes so that `X @ D.T` stays
# the same. An atom that is zero stays zero.


# %%
def normalise(D: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rescaled dictionary and the rescaled codes."""
    # BEGIN SOLUTION
    atom_norms = np.linalg.norm(D, axis=0)
    atom_norms[atom_norms == 0] = 1
    return D / atom_norms, X * atom_norms
    # END SOLUTION


check.normalise(normalise)

# %% [markdown]
# ## Part 3. Replace dead atoms (25 minutes, 2 marks)
#
# The fit cannot improve a dead atom, since the error does not depend on it. So move it to where
# the dictionary does worst. If $m$ atoms are dead, take the $m$ rows of $Y - X D^\top$ with the
# largest norms, scale them to norm 1, and put one in the place of each dead atom. You may assume
# that those residuals are not zero, but $m$ is often 0.


# %%
def replace_dead(D: np.ndarray, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return a new dictionary, in which only the dead atoms differ from those of D."""
    # BEGIN SOLUTION
    dead_indices = np.flatnonzero(~X.any(axis=0))
    residuals = Y - X @ D.T
    residual_norms = np.linalg.norm(residuals, axis=1)
    worst_indices = np.argsort(-residual_norms)[: len(dead_indices)]
    D = D.copy()
    D[:, dead_indices] = residuals[worst_indices].T / residual_norms[worst_indices]
    return D
    # END SOLUTION


check.replace_dead(replace_dead)

# %% [markdown]
# ## Part 4. The learner (30 minutes, 3 marks)
#
# Start from the dictionary `D`. In each round, code the signals, fit the atoms, normalise them,
# and replace the dead ones. You wrote OMP in lab 1, so here you may use the library's, which is
# much faster: `pl.omp(D, Y, max_atoms=max_atoms).coef` gives all the codes. Its first call may
# have to compile it. The residuals in `replace_dead` are right only if its atoms and its
# codes are scaled alike, so keep both results of `normalise`.
#
# The check hides 20 atoms in its signals, and asks you to find them from a poor start.


# %%
def learn(Y: np.ndarray, D: np.ndarray, max_atoms: int, rounds: int) -> np.ndarray:
    """Return the dictionary after `rounds` iterations, with atoms of unit norm."""
    # BEGIN SOLUTION
    for _ in range(rounds):
        X = pl.omp(D, Y, max_atoms=max_atoms).coef
        D, X = normalise(fit_atoms(Y, X), X)
        D = replace_dead(D, X, Y)
    return D
    # END SOLUTION


check.learn(learn)

# %% [markdown]
# ## Part 5. Signals with gaps (30 minutes, 3 marks)
#
# The boolean array `observed` has the shape of `Y`. The other entries of `Y` mean nothing, and may
# be NaN. Minimise the sum of the squared errors over the observed entries alone. Which entries of
# $D$ does column $i$ of $Y$ depend on? The answer splits the problem into N small ones. As in
# part 1, atoms may be dead.


# %%
def fit_atoms_with_gaps(Y: np.ndarray, X: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the least-squares dictionary for the observed samples, of shape (N, M)."""
    # BEGIN SOLUTION
    rows = [np.linalg.lstsq(X[mask], Y[mask, i])[0] for i, mask in enumerate(observed.T)]
    return np.array(rows)
    # END SOLUTION


check.fit_atoms_with_gaps(fit_atoms_with_gaps)

# %% [markdown]
# ## Part 6. Atoms of photographs (60 minutes, 8 marks)
#
# We learn 64 atoms from 8 × 8 patches of three of scikit-image's photographs, and test them on
# patches of two others. (All are CC0 or in the public domain.) Each patch has its mean removed, and
# is coded with 3 atoms. Learning starts from the DCT with 64 atoms, which is also the rival.


# %%
def load_centred_patches(names: list[str], n_each: int) -> np.ndarray:
    """Load n_each patches of each photograph, with their means removed, in random order."""
    patches = photograph_patches(names, n_each)
    return np.random.default_rng(0).permutation(patches - patches.mean(axis=1, keepdims=True))


def error(D: np.ndarray, Y: np.ndarray) -> float:
    """Return the root mean square error, in grey levels, of codes with 3 atoms."""
    return float(np.sqrt(np.mean((Y - pl.omp(D, Y, max_atoms=3).reconstruction) ** 2)))


train = load_centred_patches(["astronaut", "coffee", "chelsea"], 1500)
test = load_centred_patches(["camera", "rocket"], 1500)
cosines = np.cos(np.pi * np.outer(np.arange(8) + 0.5, np.arange(8)) / 8)
dct = np.kron(cosines, cosines)
dct /= np.linalg.norm(dct, axis=0)

learned = learn(train, dct, 3, 20)
panels = {"DCT": plots.tile(dct.T, 8), "Learned": plots.tile(learned.T, 8)}
display(plots.image_row(panels, vmin=-0.3, vmax=0.3))

# %% [markdown]
# **Experiment A** (1 mark). Learn for 20 rounds from the first 100, the first 500 and all 4,500
# training patches. For each, print the `error` of the learned atoms and of the DCT, both on the
# patches that you learned from and on `test`.

# %%
# BEGIN SOLUTION
error_rows = []
for patch_count in 100, 500, 4500:
    subset = train[:patch_count]
    subset_atoms = learn(subset, dct, 3, 20)
    error_rows.append([error(D, Y) for Y in (subset, test) for D in (subset_atoms, dct)])
    print(patch_count, np.round(error_rows[-1], 1))
train_errors, _, test_errors, dct_test_errors = np.transpose(error_rows)
assert train_errors[0] < train_errors[1] / 2
assert test_errors[0] > dct_test_errors[0]
assert 0.87 < test_errors[2] / dct_test_errors[2] < 0.93
# END SOLUTION

# %% [markdown]
# **Question 1** (2 marks). Which dictionary looks best on its own training patches, and which is
# best on the test patches? Explain the difference by counting unknowns.

# %% [markdown] tags=["answer"]
# The one from 100 patches has by far the least training error, and on the test patches it is worse
# than the DCT. The one from 4,500 is the best there, about a tenth below the DCT (1 mark). A
# dictionary has $64 \times 64 = 4096$ entries and 100 patches hold 6,400 numbers, so it can nearly
# store them. Only a held-out error measures a dictionary (1 mark).

# %% [markdown]
# **Question 2** (2 marks). Describe how the learned atoms differ from the DCT's. Why does that
# lower the error of a code with only 3 atoms? Would it lower the error of one with 64?

# %% [markdown] tags=["answer"]
# Many learned atoms are edges and stripes at various angles and places, where the DCT's are
# products of a horizontal and a vertical cosine. A slanted edge needs many cosines, and one or two
# such atoms (1 mark). With 64 atoms the DCT, being a basis, fits every patch exactly, so there is
# nothing to gain (1 mark).

# %% [markdown]
# **Experiment B** (1 mark). The cell deletes half of the pixels of the training patches. Learn
# from what is left, for 8 rounds from the DCT, in two ways, and print the `error` on `test`:
#
# 1. by `learn`, with zeros in the gaps;
# 2. by a loop that codes with `pl.omp(D, zero_filled, observed=observed, max_atoms=3)`, and then
#    calls `fit_atoms_with_gaps` and `normalise`. It need not replace dead atoms.

# %%
observed = np.random.default_rng(1).random(train.shape) < 0.5
zero_filled = np.where(observed, train, 0)
# BEGIN SOLUTION
masked_atoms = dct
for _ in range(8):
    codes = pl.omp(masked_atoms, zero_filled, observed=observed, max_atoms=3).coef
    masked_atoms, _ = normalise(fit_atoms_with_gaps(zero_filled, codes, observed), codes)
zero_filled_error = error(learn(zero_filled, dct, 3, 8), test)
masked_error = error(masked_atoms, test)
print(f"Gaps as zeros {zero_filled_error:.1f}, gaps left out {masked_error:.1f}")
assert masked_error < error(dct, test) < zero_filled_error
# END SOLUTION

# %% [markdown]
# **Question 3** (2 marks). No training patch is complete. How can the second way still learn
# complete atoms? What do the atoms of the first way have to explain, besides the patches?

# %% [markdown] tags=["answer"]
# Each patch lacks different pixels. Row $i$ of the dictionary is fitted to the half of the patches
# that have pixel $i$, and the codes tie the rows together. The result beats the DCT (1 mark). The
# first way must also explain the random pattern of zeros, which no test patch has, and ends up
# worse than the DCT that it started from (1 mark).
