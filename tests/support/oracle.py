"""The solvers as the papers state them: one signal, no masks, nothing reused between iterations.

Equation numbers are those of Rencker et al., and for the robust solvers those of Zhang et al.
Each solver returns the support S and the dense code x. Nothing is imported from the library.
"""

from functools import partial
from math import comb, log, sqrt

import numpy as np
from numpy.linalg import inv, norm, solve
from scipy.linalg import solve_triangular


def solve_least_squares(A, y):
    Q, R = np.linalg.qr(A)
    return solve_triangular(R, Q.T @ y)


def compute_scores(D, r):
    return (D.T @ r) ** 2 / (D**2).sum(axis=0)  # eq. 5


def select_atoms(scores, S, count=1):
    """Return the indices of the `count` highest scores outside S."""
    scores = scores.copy()
    scores[S] = -1
    return np.argsort(-scores, kind="stable")[:count].tolist()


def make_dense_code(D, S, values):
    x = np.zeros(D.shape[1])
    x[S] = values
    return x


def fit_support(D, y, S):
    return make_dense_code(D, S, solve_least_squares(D[:, S], y))  # eq. 6


def mp(D, y, K):
    S = []
    x = np.zeros(D.shape[1])
    for _ in range(K):
        r = y - D @ x
        (j,) = select_atoms(compute_scores(D, r), [])
        x[j] += D[:, j] @ r / (D[:, j] @ D[:, j])
        if j not in S:
            S.append(j)
    return S, x


def gomp(D, y, K, atoms_per_step=2, tol=0):
    S = []
    x = np.zeros(D.shape[1])
    while len(S) < K and norm(y - D @ x) > tol:
        S += select_atoms(compute_scores(D, y - D @ x), S, min(atoms_per_step, K - len(S)))
        x = fit_support(D, y, S)
    return S, x


def omp(D, y, K, tol=0):
    return gomp(D, y, K, atoms_per_step=1, tol=tol)


def select_by_exhaustive_search(M, K, compute_residual_norm):
    """Add, K times, the atom that minimises `compute_residual_norm` of the extended support."""
    S = []
    for _ in range(K):
        candidates = [[*S, j] for j in range(M) if j not in S]
        S = min(candidates, key=compute_residual_norm)
    return S


def ols(D, y, K):
    def compute_residual_norm(S):
        Q = np.linalg.qr(D[:, S])[0]
        return norm(y - Q @ (Q.T @ y))

    S = select_by_exhaustive_search(D.shape[1], K, compute_residual_norm)
    return S, fit_support(D, y, S)


def somp(D, Y, observed, K):
    """Return the shared support, and a code for each channel of Y with its mask in `observed`."""

    def fit_channels(S):
        channels = zip(Y, observed, strict=True)
        return np.array([fit_support(D[mask], y[mask], S) for y, mask in channels])

    def compute_residual_norm(S):
        return norm(observed * (Y - fit_channels(S) @ D.T))

    S = select_by_exhaustive_search(D.shape[1], K, compute_residual_norm)
    return S, fit_channels(S)


def cosamp(D, y, K):
    S = []
    x = np.zeros(D.shape[1])
    while True:
        candidates = select_atoms(compute_scores(D, y - D @ x), S, 2 * K)
        min_candidate_count = 1 if S else 2
        while True:  # Halve the candidates until the terms of the merged fit do not cancel.
            term_norms = abs(fit_support(D, y, S + candidates)) * norm(D, axis=0)
            if len(candidates) <= min_candidate_count or norm(term_norms) <= 2 * norm(y):
                break
            candidates = candidates[: (len(candidates) + 1) // 2]
        S_next = select_atoms(term_norms, [], K)
        x_next = fit_support(D, y, S_next)
        if norm(y - D @ x_next) >= (1 - 1e-10) * norm(y - D @ x):
            return S, x
        S = S_next
        x = x_next


def camp(D, y, K, mean, cov, noise_cov, tol=0):
    S = []
    x = np.zeros(D.shape[1])
    W = inv(noise_cov)
    while len(S) < K and norm(y - D @ x) > tol:
        S += select_atoms(compute_scores(D, y - D @ x), S)
        A = D[:, S]
        P = inv(cov[np.ix_(S, S)])
        x = make_dense_code(D, S, solve(A.T @ W @ A + P, A.T @ W @ y + P @ mean[S]))  # eq. 14
    return S, x


def map_omp(D, y, K, mean, P, noise_cov, tol=0):
    """Solve with the prior precision P. With ``tol=None``, stop on the cost of eq. 16."""
    W = inv(noise_cov)

    def has_converged(x):
        r = y - D @ x
        if tol is None:
            return r @ W @ r + (x - mean) @ P @ (x - mean) <= 1.21 * len(y)
        return norm(r) <= tol

    S = []
    x = np.zeros(D.shape[1])
    squared_norms = (D * (W @ D)).sum(axis=0) + np.diag(P)
    while len(S) < K and not has_converged(x):
        correlations = D.T @ (W @ (y - D @ x)) + P @ (mean - x)
        S += select_atoms(correlations**2 / squared_norms, S)  # eq. 21
        A = D[:, S]
        values = solve(A.T @ W @ A + P[np.ix_(S, S)], A.T @ W @ y + P[S] @ mean)  # eq. 22
        x = make_dense_code(D, S, values)
    return S, x


def fit_weighted_support(D, y, S, w):
    sqrt_w = np.sqrt(w)
    values = np.linalg.lstsq(sqrt_w[:, None] * D[:, S], sqrt_w * y)[0]  # eq. 5
    return make_dense_code(D, S, values)


def run_irls(D, y, S, x, w, compute_weights):
    """Return x and w after at most 30 iterations of iteratively reweighted least squares."""
    for _ in range(30):
        previous_r = y - D @ x
        previous_peak = abs(np.sqrt(w) * previous_r).max()
        w = compute_weights(previous_r, w)
        x = fit_weighted_support(D, y, S, w)
        r = y - D @ x
        peak = abs(np.sqrt(w) * r).max()
        if abs(r - previous_r).max() <= 1e-4 * peak and peak >= 0.9 * previous_peak:
            break
    return x, w


def kns_omp(D, y, K, p):
    def compute_weights(r, _):
        variance = r @ r / (2 * len(r))  # eq. 7
        log_g = -(r**2) / (2 * variance)
        g = np.exp(log_g)
        w = np.maximum(-np.expm1(log_g), 1e-8) ** (p / 2 - 1) * g  # eq. 4
        return w * g.sum() / w.sum()

    S = []
    x = np.zeros(D.shape[1])
    w = np.ones(len(y))
    for _ in range(K):
        S += select_atoms(compute_scores(D, np.sqrt(w) * (y - D @ x)), S)  # eq. 6
        x = fit_weighted_support(D, y, S, w)
        x, w = run_irls(D, y, S, x, w, compute_weights)
    return S, x


def estimate_mad_scale(r, k):
    """Estimate the standard deviation of the inliers in the residual r of a fit with k atoms."""
    scale = np.inf
    for _ in range(4):
        magnitudes = np.sort(abs(r)[abs(r) <= 4.685 * scale])
        scale = 1.4826 * magnitudes[min((len(magnitudes) + k) // 2, len(magnitudes) - 1)]
    return scale


def compute_description_length(y, r, k, M):
    """Return the description length in nats of a fit with k atoms, at the best outlier count m."""
    n = len(r)
    squares = np.sort(r**2)
    signal_std = estimate_mad_scale(y, 0)
    lengths = []
    for m in range((n - k) // 2 + 1):
        inlier_std = sqrt(squares[: n - m].sum() / (n - m - k))
        outlier_std = sqrt(squares[n - m :].mean()) if m else 0
        error_length = (n - m - k) * log(inlier_std) + m * log(max(outlier_std, inlier_std))
        index_length = log(comb(n, m)) + log(comb(M, k))
        coefficient_length = k * log(max(signal_std, inlier_std) * sqrt(n / k))
        lengths.append(error_length + index_length + coefficient_length)
    return min(lengths)


def robust_omp(D, y, K):
    M = D.shape[1]

    def compute_gain_limited_weights(S, r, w):
        max_gain = np.delete(compute_scores(D, w**0.25 * r), S).max()
        squared_cutoff = max(3.5**2 * (w @ r**2) / w.sum(), 1.5 * max_gain)
        return np.minimum(squared_cutoff / np.maximum(r**2, 1e-100), 1) ** 2

    def compute_tukey_weights(S, r, w):
        return np.maximum(1 - (r / (3.5 * estimate_mad_scale(r, len(S)))) ** 2, 0) ** 2

    def run_reweighted_omp(compute_weights):
        S = []
        x = np.zeros(M)
        w = np.ones(len(y))
        while True:
            x, w = run_irls(D, y, S, x, w, partial(compute_weights, S))
            if len(S) == K:
                return S, x, w
            S += select_atoms(compute_scores(D, w * (y - D @ x)), S)
            x = fit_weighted_support(D, y, S, w)

    S, x, w = run_reweighted_omp(compute_gain_limited_weights)
    S_tukey, x_tukey, _ = run_reweighted_omp(compute_tukey_weights)
    r = y - D @ x
    r_tukey = y - D @ x_tukey
    length = compute_description_length(y, r, K, M)
    tukey_length = compute_description_length(y, r_tukey, K, M)
    # The factor by which the additional atoms could reduce the energy of pure noise.
    max_energy_ratio = 2 * M ** (len(set(S) - set(S_tukey)) / (len(y) - K))
    if tukey_length < length and w @ r_tukey**2 <= max_energy_ratio * (w @ r**2):
        return S_tukey, x_tukey
    return S, x
