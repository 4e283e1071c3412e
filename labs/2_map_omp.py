# %% [markdown]
# # Lab 2: MAP-OMP
#
# You will give OMP a Gaussian prior, in two ways that must agree, and measure which part of the
# prior helps on a photograph. After this lab you will be able to
#
# - whiten a Gaussian prior, and stack it under the dictionary;
# - write MAP-OMP's score, fit and stopping rule without the stack;
# - test what the mean, the variances and the correlations each contribute.
#
# **Read first:** chapter {{camp}}, and chapter {{augmented_dictionary}} as far as
# {{augmented_dictionary.alg-map-omp}}. Lab 1 comes before this one, but none of its code is needed.
#
# {{instructions}}

# %%
import numpy as np

import pursuitlib as pl
from checks import lab2 as check
from pursuitlib import plots
from pursuitlib.experiments import psnr, toy

# %% [markdown]
# Throughout, `D` has the shape (N, M) and the noise is white, so $\Sigma = \sigma^2 I$. The code
# has the prior $\mathcal N(\mu, \Lambda)$, with the precision $P = \Lambda^{-1}$. MAP-OMP lowers
# the cost {{augmented_dictionary.eq-cost}},
#
# $$ J(x) = \frac{\|y - Dx\|^2}{\sigma^2} + (x - \mu)^\top P \, (x - \mu) . $$
#
# ## Part 1. The inverse root (15 minutes, 2 marks)
#
# Find a square matrix $R$ with $R^\top R = \Lambda^{-1}$. There are many, and any will do.
# `np.linalg.cholesky` gives a lower triangular $L$ with $L L^\top$ equal to its argument.


# %%
def inverse_root(Lambda: np.ndarray) -> np.ndarray:
    """Return a matrix R, of shape (M, M), for which R.T @ R is the inverse of Lambda."""
    # BEGIN SOLUTION
    return np.linalg.inv(np.linalg.cholesky(Lambda))
    # END SOLUTION


check.inverse_root(inverse_root)

# %% [markdown]
# ## Part 2. The stack (20 minutes, 2 marks)
#
# Build $\tilde D$ and $\tilde y$ such that $\|\tilde y - \tilde D x\|^2 = J(x)$ for every $x$.
# Try to derive them from $J$ before you look at {{augmented_dictionary.eq-stack}}.


# %%
def stack(
    D: np.ndarray, y: np.ndarray, mu: np.ndarray, Lambda: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the augmented dictionary, of shape (N + M, M), and the augmented signal."""
    # BEGIN SOLUTION
    R = inverse_root(Lambda)
    return np.vstack([D / sigma, R]), np.concatenate([y / sigma, R @ mu])
    # END SOLUTION


check.stack(stack)

# %% [markdown]
# ## Part 3. The score (25 minutes, 2 marks)
#
# OMP on the stack is MAP-OMP already, but the stack is tall. From here on we do without it, and
# the functions receive $P$, which is inverted once for all signals. The score of atom $j$ at the
# code $x$ is how far $J$ falls if $x_j$ alone is changed. With $r = y - Dx$, it is
# {{augmented_dictionary.eq-score}}:
#
# $$ \frac{\left( d_j^\top r / \sigma^2 + [P (\mu - x)]_j \right)^2}
# {\|d_j\|^2 / \sigma^2 + P_{jj}} . $$


# %%
def map_scores(
    D: np.ndarray, y: np.ndarray, x: np.ndarray, mu: np.ndarray, P: np.ndarray, sigma: float
) -> np.ndarray:
    """Return the scores of all M atoms at the code x."""
    # BEGIN SOLUTION
    correlations = D.T @ (y - D @ x) / sigma**2 + P @ (mu - x)
    return correlations**2 / (np.sum(D**2, axis=0) / sigma**2 + np.diag(P))
    # END SOLUTION


check.map_scores(map_scores)

# %% [markdown]
# ## Part 4. The fit (25 minutes, 3 marks)
#
# Minimise $J$ over the codes that are zero outside the list `S`. Set the gradient with respect to
# $x_S$ to zero, and compare what you get with {{augmented_dictionary.eq-update}}. In NumPy the
# block $P_{SS}$ is `P[np.ix_(S, S)]`.


# %%
def map_fit(
    D: np.ndarray, y: np.ndarray, S: list[int], mu: np.ndarray, P: np.ndarray, sigma: float
) -> np.ndarray:
    """Return the code that minimises J on the support S, with all M entries."""
    # BEGIN SOLUTION
    A = D[:, S]
    G = A.T @ A / sigma**2 + P[np.ix_(S, S)]
    x = np.zeros(len(mu))
    x[S] = np.linalg.solve(G, A.T @ y / sigma**2 + P[S] @ mu)
    return x
    # END SOLUTION


check.map_fit(map_fit)

# %% [markdown]
# ## Part 5. The loop (35 minutes, 3 marks)
#
# Write {{augmented_dictionary.alg-map-omp}}. The boolean array `observed` says which $n$ samples
# were seen; the other entries of `y` mean nothing, and may be NaN. Start from $x = 0$. Stop as
# soon as $J \le 1.21 \, n$, which may be before the first step, or at `max_atoms` atoms.
# The score, the fit and $J$ all use only the observed rows of $D$ and $y$.


# %%
def map_omp(
    D: np.ndarray,
    y: np.ndarray,
    observed: np.ndarray,
    mu: np.ndarray,
    P: np.ndarray,
    sigma: float,
    max_atoms: int,
) -> np.ndarray:
    """Return the code that MAP-OMP finds, with all M entries."""
    # BEGIN SOLUTION
    D = D[observed]
    y = y[observed]
    S = []
    x = np.zeros(len(mu))
    while len(S) < max_atoms:
        J = np.sum((y - D @ x) ** 2) / sigma**2 + (x - mu) @ P @ (x - mu)
        if J <= 1.21 * len(y):
            break
        S.append(int(np.argmax(map_scores(D, y, x, mu, P, sigma))))
        x = map_fit(D, y, S, mu, P, sigma)
    return x
    # END SOLUTION


check.map_omp(map_omp)

# %% [markdown]
# ## Part 6. The parts of a prior (60 minutes, 8 marks)
#
# We cut part of a photograph (scikit-image's `camera`, CC0) into 144 patches of 8 × 8 pixels, add
# noise with $\sigma = 20$, and delete pixels at random. The prior was learned from another
# photograph, as in chapter {{learning_priors}}. The first cell may take a while, if the library
# has yet to compile its OMP. It also confirms that your two routes agree on a patch.

# %%
dct = pl.overcomplete_dct()
prior = toy.learned_priors().full
clean = toy.to_blocks(toy.portrait()[32:128, 72:168])
rng = np.random.default_rng(0)
noisy = clean + rng.normal(0, 20, clean.shape)
# A pixel is observed if its value here exceeds the missing fraction.
mask_uniforms = rng.random(clean.shape)

observed = mask_uniforms > 0.8
direct_code = map_omp(dct, noisy[40], observed[40], prior.mean, prior.precision, 20, 16)
D_augmented, y_augmented = stack(
    dct[observed[40]], noisy[40, observed[40]], prior.mean, prior.cov, 20
)
augmented_code = pl.omp(D_augmented, y_augmented, max_atoms=np.count_nonzero(direct_code)).coef
assert np.allclose(direct_code, augmented_code)


# %%
def restore_all(observed: np.ndarray, mu: np.ndarray, Lambda: np.ndarray) -> np.ndarray:
    """Restore every patch by your MAP-OMP, with the prior mean mu and covariance Lambda."""
    P = np.linalg.inv(Lambda)
    codes = [map_omp(dct, y, mask, mu, P, 20, 16) for y, mask in zip(noisy, observed, strict=True)]
    return np.array(codes) @ dct.T


def restore_with_omp(observed: np.ndarray) -> np.ndarray:
    """Restore every patch by the library's OMP, which has no prior."""
    return pl.omp(dct, noisy, observed=observed, noise_std=20, max_atoms=16).reconstruction


panels = {
    "Clean": clean,
    "80% missing": np.where(observed, noisy, np.nan),
    "OMP": restore_with_omp(observed),
    "MAP-OMP": restore_all(observed, prior.mean, prior.cov),
}
plots.image_row({title: toy.from_blocks(patches) for title, patches in panels.items()})

# %% [markdown]
# **Experiment A** (1 mark). With 20% and with 80% missing, print `psnr(clean, estimate)` for
# OMP; for MAP-OMP; for MAP-OMP with the vaguer covariance $10 \Lambda$; and for the dense estimate
# under $\Lambda$, which is `map_fit` on all the atoms.

# %%
# BEGIN SOLUTION
full_support = list(range(dct.shape[1]))
psnr_by_fraction = {}
for missing_fraction in 0.2, 0.8:
    masks = mask_uniforms > missing_fraction
    dense_estimate = [
        dct @ map_fit(dct[mask], y[mask], full_support, prior.mean, prior.precision, 20)
        for y, mask in zip(noisy, masks, strict=True)
    ]
    psnrs = {
        "OMP": psnr(clean, restore_with_omp(masks)),
        "MAP-OMP": psnr(clean, restore_all(masks, prior.mean, prior.cov)),
        "10 Lambda": psnr(clean, restore_all(masks, prior.mean, 10 * prior.cov)),
        "dense": psnr(clean, dense_estimate),
    }
    psnr_by_fraction[missing_fraction] = psnrs
    print(missing_fraction, np.round(list(psnrs.values()), 1))
    assert psnrs["10 Lambda"] > psnrs["OMP"]
    assert 0 < psnrs["dense"] - psnrs["MAP-OMP"] < 1
assert [round(psnrs["MAP-OMP"] - psnrs["OMP"]) for psnrs in psnr_by_fraction.values()] == [-1, 3]
# END SOLUTION

# %% [markdown]
# **Question 1** (2 marks). How does MAP-OMP's gain over OMP depend on the share that is missing?
# Explain it by the two terms of $J$. What does the vaguer covariance tell you about this prior?

# %% [markdown] tags=["answer"]
# With 80% missing MAP-OMP gains about 3 dB, and with 20% missing it loses about 1 dB. Few samples
# leave many codes with a small data term, and the prior's term chooses among them (1 mark). Many
# samples need less help, and this prior, from a smoother photograph, shrinks the edges too much:
# with $10 \Lambda$ MAP-OMP wins at both shares. That factor was tried on the test patches, so a
# fair claim would choose it on others (1 mark).

# %% [markdown]
# **Question 2** (2 marks). Compare MAP-OMP with the dense estimate. What does that say about the
# source of the gain, and what reason is left to want a sparse code?

# %% [markdown] tags=["answer"]
# The dense estimate is as good or a little better, so the gain comes from the prior and not from
# sparsity (1 mark). A sparse code is still shorter to store, names the atoms that matter, and needs
# systems of at most 16 unknowns (1 mark for any sound reason).

# %% [markdown]
# **Experiment B** (1 mark). With 80% missing, spoil the prior in one way at a time, and print the
# PSNR: set its mean to zero; keep only the diagonal of $\Lambda$; replace $\Lambda$ by the mean of
# its variances times $I$.

# %%
# BEGIN SOLUTION
variances = np.diag(prior.cov)
ablated_priors = {
    "zero mean": (np.zeros_like(prior.mean), prior.cov),
    "diagonal": (prior.mean, np.diag(variances)),
    "one variance": (prior.mean, variances.mean() * np.eye(len(variances))),
}
psnr_by_prior = {}
for name, (mu, Lambda) in ablated_priors.items():
    psnr_by_prior[name] = psnr(clean, restore_all(observed, mu, Lambda))
print({name: round(value, 1) for name, value in psnr_by_prior.items()})
full_prior_psnr = psnr_by_fraction[0.8]["MAP-OMP"]
assert [round(full_prior_psnr - value) for value in psnr_by_prior.values()] == [0, 0, 8]
# END SOLUTION

# %% [markdown]
# **Question 3** (2 marks). Which of the three changes costs most? Use the score of part 3 to say
# why. It may help to look at `np.diag(prior.cov)`; atom 0 is the constant one.

# %% [markdown] tags=["answer"]
# One variance for all atoms costs about 8 dB, and is worse than OMP; the other two changes cost a
# few tenths at most (1 mark). The variances span several orders of magnitude, so $P_{jj}$ in the
# denominator holds back the atoms that are seldom used. With one variance those compete as equals,
# while the constant atom, which needs a large variance, is held near its mean (1 mark).
