"""Incorrect and alternative answers to the labs, for testing the checks."""

from typing import NamedTuple


class Mutation(NamedTuple):
    """A common mistake, as an edit of a solution, and a substring of the hint that it must get.

    `replacement` replaces the text `original`, or the whole function body if that is None.
    """

    original: str | None
    replacement: str
    hint: str


def replace_text(original, replacement, *, hint):
    return Mutation(original=original, replacement=replacement, hint=hint)


def replace_body(body, *, hint):
    return Mutation(original=None, replacement=body, hint=hint)


MUTATIONS = {
    "best_atom": [
        replace_text("np.abs(D.T @ r)", "(D.T @ r)", hint="absolute value"),
        replace_body("return np.argmax(abs(r @ D))", hint="atom norms"),
        replace_text("np.abs(D.T @ r)", "(D.T @ r) ** 2", hint="atom norms"),
        replace_text("np.linalg.norm(D, axis=0)", "np.sum(D**2, axis=0)", hint="atom norms"),
        replace_text("np.where(atom_norms > 0, atom_norms, 1)", "atom_norms", hint="atom is zero"),
        replace_text("int(np.argmax(scores))", "scores.max()", hint="index"),
        replace_text("axis=0", "axis=1", hint="raised ValueError"),
        replace_text(
            "return int",
            "D /= np.where(atom_norms, atom_norms, 1)\n    return int",
            hint="caller's",
        ),
        replace_text("return int", "int", hint="`return` missing"),
    ],
    "fit": [
        replace_text(
            "np.linalg.lstsq(D[:, S], y)[0]", "y @ D[:, S] / sum(D[:, S] ** 2)", hint="one by one"
        ),
        replace_text("x[S] =", "x[sorted(S)] =", hint="order of S"),
        replace_text("return x", "return x[S]", hint="shape (4,)"),
    ],
    "omp": [
        replace_text(
            "x = fit(D, y, S)", "x = x + fit(D, r, S[-1:])", hint="matching pursuit's update"
        ),
        replace_text("fit(D, y, S)", "fit(D, r, S)", hint="to y"),
        replace_text("r = y - D @ x", "r -= D @ x", hint="caller's array (argument 2)"),
        replace_text("r = y - D @ x", "r = r - D @ x", hint="for the current code"),
        replace_text("< max_atoms", "<= max_atoms", hint="used 7 atoms"),
        replace_text("np.linalg.norm(r)", "r @ r", hint="its square"),
        replace_text(
            "np.linalg.norm(r) > tol", "(not S or np.linalg.norm(r) > tol)", hint="first step"
        ),
    ],
    "restore": [
        replace_text("D[observed], y[observed]", "D, np.nan_to_num(y)", hint="treated as zeros"),
        replace_text(
            "D[observed], y[observed]", "D * observed[:, None], y * observed", hint="0 * NaN"
        ),
        replace_text("observed.sum()", "len(y)", hint="less than N"),
        replace_text("1.1 * ", "", hint="factor 1.1"),
        replace_text("return D @", "return D[observed] @", hint="shape (14,)"),
    ],
    "inverse_root": [
        replace_body("return Lambda", hint="Lambda, instead of its inverse root"),
        replace_body("return np.linalg.inv(Lambda)", hint="Take its root"),
        replace_body("return np.linalg.cholesky(Lambda)", hint="not yet inverted"),
        replace_body("return np.linalg.cholesky(np.linalg.inv(Lambda))", hint="transpose"),
        replace_body("return Lambda**-0.5", hint="elementwise square root"),
    ],
    "stack": [
        replace_text("inverse_root(Lambda)", "Lambda", hint="inverse root"),
        replace_text("R @ mu", "0 * mu", hint="mean omitted"),
        replace_text("R @ mu", "mu", hint="not multiplied"),
        replace_text("D / sigma", "D / sigma**2", hint="power of sigma"),
        replace_text("inverse_root(Lambda)", "inverse_root(Lambda).T", hint="transposed"),
    ],
    "map_scores": [
        replace_text("(mu - x)", "(-x)", hint="mean omitted"),
        replace_text("(mu - x)", "mu", hint="depends on x"),
        replace_text(" + np.diag(P)", "", hint="denominator"),
        replace_text("correlations**2", "correlations", hint="the square"),
        replace_text("P @ (mu - x)", "np.diag(P) * (mu - x)", hint="full matrix P"),
    ],
    "map_fit": [
        replace_text("P[np.ix_(S, S)]", "P[S, S]", hint="only its diagonal"),
        replace_text(" + P[S] @ mu", "", hint="mean omitted"),
        replace_text("P[S] @ mu", "P[np.ix_(S, S)] @ mu[S]", hint="full product"),
        replace_text("P[np.ix_(S, S)]", "np.linalg.inv(P)[np.ix_(S, S)]", hint="do not invert"),
        replace_text(
            "P[np.ix_(S, S)]", "np.linalg.inv(np.linalg.inv(P)[np.ix_(S, S)])", hint="CAMP's"
        ),
    ],
    "map_omp": [
        replace_text(
            "D = D[observed]\n    y = y[observed]", "y = np.nan_to_num(y)", hint="treated as zeros"
        ),
        replace_text(" + (x - mu) @ P @ (x - mu)", "", hint="prior term"),
        replace_text("len(y)", "len(observed)", hint="number of observed"),
        replace_text("1.21", "1.1", hint="1.21"),
        replace_text("if J <=", "if S and J <=", hint="first step"),
        replace_text(
            "map_scores(D, y, x, mu, P, sigma)", "abs((y - D @ x) @ D)", hint="selected twice"
        ),
        replace_text("map_fit(D, y, S,", "x + map_fit(D, y - D @ x, S[-1:],", hint="refit every"),
    ],
    "robust_scale": [
        replace_body("return e.std()", hint="standard deviation"),
        replace_text("np.median", "np.mean", hint="any mean"),
        replace_text("np.abs(e)", "e", hint="absolute value"),
        replace_text("1.4826", "0.6745", hint="constant factor"),
        replace_text("np.abs(e)", "np.abs(e - np.median(e))", hint="from zero"),
        replace_body("e.sort()\n    return 1.0", hint="caller's array"),
    ],
    "biweight": [
        replace_body("return (1 - (e / c) ** 2) ** 2", hint="exactly 0"),
        replace_body("return (1 - (e / c) ** 2) ** 2 * (e < c)", hint="sign"),
        replace_text(", 0) ** 2", ", 0)", hint="two squares"),
    ],
    "weighted_fit": [
        replace_text("np.sqrt(w)", "w", hint="square roots"),
        replace_text("np.sqrt(w)", "w**0", hint="ignored"),
        replace_text("row_scales * y", "y", hint="both weighted"),
    ],
    "reweight": [
        replace_body("return weighted_fit(A, y, weigh(y - A @ u))", hint="Recompute"),
        replace_text("weigh(y - A @ u)", "bold(y - A @ u)", hint="`weigh`"),
        replace_text("u = w", "u[:] = w", hint="caller's array (argument 3)"),
    ],
    "robust_pursuit": [
        replace_text("weigh(errors) * errors", "errors", hint="weighted errors"),
        replace_text("weigh(errors) *", "weigh(errors) ** 0.5 *", hint="weighted errors"),
        replace_text(" / atom_norms", "", hint="atom norms"),
        replace_text("scores[S] = -1", "", hint="selected twice"),
        replace_text("weigh, rounds)", "np.ones_like, 1)", hint="not robust"),
        replace_text("y, x[S], weigh", "y, 0 * x[S], weigh", hint="current coefficients"),
        replace_text("weigh, rounds)", "weigh, 100)", hint="exactly `rounds`"),
    ],
    "fit_atoms": [
        replace_text("[0].T", "[0]", hint="shape (20, 32)"),
        replace_body("return Y.T @ X @ np.linalg.inv(X.T @ X)", hint="never used"),
        replace_body("return Y.T @ X / sum(X**2)", hint="not the least-squares"),
    ],
    "normalise": [
        replace_text("X * atom_norms", "X", hint="multiply its coefficients"),
        replace_text("X * atom_norms", "X / atom_norms", hint="multiply its coefficients"),
        replace_text("atom_norms[atom_norms == 0] = 1", "", hint="dead atom"),
        replace_text(
            "return D / atom_norms", "D /= atom_norms\n    return D", hint="caller's array"
        ),
    ],
    "replace_dead": [
        replace_body("return D", hint="dead atom was not replaced"),
        replace_text(" / residual_norms[worst_indices]", "", hint="not normalised"),
        replace_text("~X.any(axis=0)", "X.sum(axis=0) == 0", hint="sum to zero"),
        replace_text("-residual_norms", "residual_norms", hint="largest norm"),
        replace_text("[: len(dead_indices)]", "[:1]", hint="different signal"),
        replace_text("D = D.copy()", "", hint="caller's array"),
    ],
    "learn": [
        replace_text("D = replace_dead(D, X, Y)", "", hint="dead atom"),
        replace_text("normalise(fit_atoms(Y, X), X)", "fit_atoms(Y, X), X", hint="not normalised"),
        replace_text("range(rounds)", "range(2)", hint="Each iteration"),
        replace_text("range(rounds)", "range(1, rounds)", hint="exactly `rounds`"),
        replace_text("max_atoms=max_atoms", "max_atoms=1", hint="`max_atoms` atoms"),
    ],
    "fit_atoms_with_gaps": [
        replace_body("return fit_atoms(np.nan_to_num(Y), X)", hint="treated as zeros"),
        replace_body("return fit_atoms(Y * observed, X) / 0.7", hint="NaN"),
    ],
}

# Function bodies that delegate to a library, and the module that the check must report.
FORBIDDEN_CALLS = {
    "omp": [
        replace_body(
            "return pl.omp(D, y, max_atoms=max_atoms, tol=tol).coef", hint="pursuitlib.solvers"
        ),
        replace_body(
            """from pursuitlib.solvers.greedy import omp as library_omp
    return library_omp(D, y, max_atoms=max_atoms, tol=tol, engine="numpy").coef""",
            hint="pursuitlib.solvers",
        ),
        replace_body(
            """from sklearn.linear_model import orthogonal_mp
    return orthogonal_mp(D, y)""",
            hint="sklearn",
        ),
    ],
    "map_omp": [
        replace_body(
            "return pl.map_omp(D, y, None, observed=observed).coef", hint="pursuitlib.solvers"
        ),
    ],
    "robust_pursuit": [
        replace_body("return pl.robust_omp(D, y).coef", hint="pursuitlib.solvers"),
    ],
    "learn": [
        replace_body("return pl.learn_dictionary(Y, n_atoms=20)", hint="pursuitlib.learning"),
        replace_body(
            """from sklearn.decomposition import dict_learning
    return dict_learning(Y, 20, alpha=1)[1].T""",
            hint="sklearn.decomposition",
        ),
    ],
}

# Correct function bodies that differ from the solutions in method or in return type.
ALTERNATIVE_BODIES = {
    "best_atom": "return np.nanargmax([(d @ r) ** 2 / (d @ d) for d in D.T])",
    "fit": """A = D[:, S]
    return list(np.eye(D.shape[1])[:, S] @ np.linalg.solve(A.T @ A, A.T @ y))""",
    "omp": """S = set()
    r = y.copy()
    x = 0 * D[0]
    for _ in range(max_atoms):
        if r @ r < tol**2:
            break
        S.add(best_atom(D, r))
        x = fit(D, y, sorted(S))
        r[:] = y - D @ x
    return x""",
    "restore": """tol = (1.21 * sigma**2 * sum(observed)) ** 0.5
    return D @ omp(D * observed[:, None], np.where(observed, y, 0), max_atoms, tol)""",
    "inverse_root": """eigenvalues, eigenvectors = np.linalg.eigh(Lambda)
    return eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T""",
    "stack": """R = np.linalg.cholesky(np.linalg.inv(Lambda)).T
    return [np.r_[-R, D / sigma], np.r_[-R @ mu, y / sigma]]""",
    "map_scores": """A, b = stack(D, y, mu, np.linalg.inv(P), sigma)
    return abs((b - A @ x) @ A) / np.linalg.norm(A, axis=0)""",
    "map_fit": """A, b = stack(D, y, mu, np.linalg.inv(P), sigma)
    return np.bincount(S, np.linalg.pinv(A[:, S]) @ b, len(mu))""",
    "map_omp": """A, b = stack(D[observed], y[observed], mu, np.linalg.inv(P), sigma)
    x = 0 * mu
    S = []
    while len(S) < max_atoms and np.linalg.norm(b - A @ x) > 1.1 * observed.sum() ** 0.5:
        S += [np.argmax(((b - A @ x) @ A) ** 2 / sum(A**2))]
        x[S] = np.linalg.lstsq(A[:, S], b)[0]
    return x""",
    "robust_scale": "return 1.48 * np.sqrt(np.quantile(e**2, 0.5))",
    "biweight": "return [(1 - t**2 / c**2) ** 2 if abs(t) < c else 0 for t in e]",
    "weighted_fit": "return np.linalg.inv(A.T @ np.diag(w) @ A) @ A.T @ np.diag(w) @ y",
    "reweight": """if rounds == 0:
        return u
    e = y - A @ u
    return reweight(A, y, u + weighted_fit(A, e, weigh(e)), weigh, rounds - 1)""",
    "robust_pursuit": """S = []
    u = np.zeros(0)
    x = np.zeros(D.shape[1])
    while len(S) < max_atoms:
        e = y - D[:, S] @ u
        scores = ((weigh(e) * e) @ D) ** 2 / sum(D**2)
        S += [max(set(range(len(x))) - set(S), key=scores.item)]
        u = reweight(D[:, S], y, np.append(u, 0), weigh, rounds)
    x[S] = u
    return x""",
    "fit_atoms": "return Y.T @ X @ np.linalg.inv(X.T @ X + 1e-6 * np.eye(X.shape[1]))",
    "normalise": """atom_norms = np.sqrt(sum(D**2))
    return D / (atom_norms + 1e-12), X @ np.diag(atom_norms)""",
    "replace_dead": """residuals = sorted(Y - X @ D.T, key=np.linalg.norm)
    atoms = [d if x.any() else -residuals.pop() for d, x in zip(D.T[::-1], X.T[::-1])]
    return np.transpose([d / np.linalg.norm(d) for d in atoms[::-1]])""",
    "learn": """D = D.copy()
    for _ in range(rounds):  # K-SVD
        X = pl.omp(D, Y, max_atoms=max_atoms).coef.copy()
        for j in np.flatnonzero(X.any(axis=0)):
            uses_atom = X[:, j] != 0
            E = Y[uses_atom] - X[uses_atom] @ D.T + np.outer(X[uses_atom, j], D[:, j])
            D[:, j] = np.linalg.svd(E, full_matrices=False).Vh[0]
            X[uses_atom, j] = E @ D[:, j]
        D = replace_dead(D, X, Y)
    return D""",
    "fit_atoms_with_gaps": """grams = np.einsum("ni,nj,nk->ijk", observed.astype(float), X, X)
    return np.einsum("ijk,ik->ij", np.linalg.pinv(grams), np.where(observed, Y, 0).T @ X)""",
}
