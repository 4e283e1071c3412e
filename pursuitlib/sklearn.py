"""The solvers as a scikit-learn transformer. Needs the ``sklearn`` extra."""

import inspect
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data

from .core.types import Array
from .core.validation import check_integer
from .dictionaries import Dictionary, DictionaryLike, as_dictionary
from .learning import learn_dictionary
from .priors import GaussianPrior, NonzeroPrior
from .solvers.registry import SOLVERS

_FLOAT_DTYPES = [np.float64, np.float32]
# Every other parameter is passed to the solver.
_ESTIMATOR_PARAMETERS = ("dictionary", "method", "n_atoms", "random_state")


class PursuitCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn real signals into sparse codes. NaN marks a missing sample.

    Codes have the signals' precision.

    Parameters
    ----------
    dictionary : array, sparse array, operator or Dictionary, shape (n_features, n_atoms), optional
        Atoms are columns, as for the solvers. scikit-learn's ``SparseCoder`` and
        ``components_`` use the transpose. With one, `fit` only checks its input. Without one,
        `fit` calls `learn_dictionary`, and with no limit a code has an atom for every ten features.
    method : str, default "omp"
        The name of any solver but `somp`.
    max_atoms, tol, noise_std, nonnegative, engine : optional
        Passed to the solver.
    noise_cov, prior, p, atoms_per_step, max_reweights : optional
        Likewise. Setting one that the solver does not take is an error.
    n_atoms : int, optional
        How many atoms to learn; by default, as many as there are features.
    random_state : int, RandomState or None, default 0
        The seed for learning.

    Attributes
    ----------
    dictionary_ : array, shape (n_features, n_atoms)
        The dictionary that `fit` learned, or else the one that was given.

    Examples
    --------
    >>> import numpy as np
    >>> from pursuitlib.sklearn import PursuitCoder
    >>> coder = PursuitCoder([[1, 1], [1, -1], [1, 0]], max_atoms=1)
    >>> codes = coder.fit_transform([[2, 2, np.nan]])
    >>> coder.inverse_transform(codes).round(6)
    array([[2., 2., 2.]])
    """

    def __init__(
        self,
        dictionary: DictionaryLike | None = None,
        method: str = "omp",
        *,
        max_atoms: int | str | None = None,
        tol: float | None = None,
        noise_std: float | None = None,
        noise_cov: ArrayLike | None = None,
        prior: GaussianPrior | NonzeroPrior | None = None,
        p: float | None = None,
        atoms_per_step: int | None = None,
        max_reweights: int | None = None,
        nonnegative: bool = False,
        engine: str = "auto",
        n_atoms: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.dictionary = dictionary
        self.method = method
        self.max_atoms = max_atoms
        self.tol = tol
        self.noise_std = noise_std
        self.noise_cov = noise_cov
        self.prior = prior
        self.p = p
        self.atoms_per_step = atoms_per_step
        self.max_reweights = max_reweights
        self.nonnegative = nonnegative
        self.engine = engine
        self.n_atoms = n_atoms
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn a dictionary if none was given, and check `X` and the parameters."""
        signals = self._validate_signals(X, reset=True)
        if self.dictionary is None:
            self.dictionary_: DictionaryLike = self._learn_dictionary(signals)
        elif self.n_atoms is None:
            self.dictionary_ = self.dictionary
        else:
            raise ValueError(
                f"n_atoms is for learning a dictionary, but one was given; got {self.n_atoms}"
            )
        self._encode_signals(signals[:0])
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the codes of `X`, shape (n_samples, n_atoms)."""
        check_is_fitted(self)
        return self._encode_signals(self._validate_signals(X, reset=False))

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the signals that the codes `X` represent, missing samples included."""
        codes = check_array(X, dtype=_FLOAT_DTYPES, accept_sparse=True)
        D = self._get_dictionary()
        if codes.shape[1] != D.shape[1]:
            raise ValueError(
                f"X has shape {codes.shape}, but dictionary has shape {D.shape}; "
                "a code has one entry for each atom"
            )
        columns = codes.T.toarray() if hasattr(codes, "toarray") else codes.T
        return (D @ columns).T.astype(codes.dtype)

    def _learn_dictionary(self, X: Array) -> Array:
        if self.prior is not None or self.nonnegative:
            raise ValueError(
                "prior and nonnegative need a dictionary, since learned atoms have no fixed order "
                f"or sign; got prior={self.prior!r} and nonnegative={self.nonnegative}"
            )
        observed = ~np.isnan(X)
        sparsity = self._get_default_sparsity()
        if isinstance(self.max_atoms, int | np.integer):
            sparsity = max(check_integer("max_atoms", self.max_atoms), 1)
        # With more atoms than half the observed samples, any dictionary would fit.
        max_sparsity = max(1, int(observed.sum() / len(X) / 2))
        return learn_dictionary(
            X,
            n_atoms=X.shape[1] if self.n_atoms is None else self.n_atoms,
            max_atoms=min(sparsity, max_sparsity),
            observed=observed,
            seed=check_random_state(self.random_state).randint(2**31),
        )

    def _get_default_sparsity(self) -> int:
        return max(1, self.n_features_in_ // 10)

    def _get_dictionary(self) -> Dictionary:
        check_is_fitted(self)
        atoms = self.dictionary_ if self.dictionary is None else self.dictionary
        D = as_dictionary(atoms, "dictionary")
        if D.dtype.kind == "c":
            raise TypeError(
                f"dictionary is complex ({D.dtype}), which scikit-learn does not support; "
                "call a solver directly"
            )
        return D

    def _validate_signals(self, X: ArrayLike, reset: bool) -> Array:
        if np.ma.is_masked(X):  # validate_data would discard the mask.
            X = np.where(np.ma.getmask(X), np.nan, np.ma.getdata(X))
        return validate_data(
            self, X, dtype=_FLOAT_DTYPES, ensure_all_finite="allow-nan", reset=reset
        )

    def _get_solver_options(self) -> dict[str, object]:
        if self.method not in SOLVERS:
            raise ValueError(f"method must be one of {', '.join(SOLVERS)}, got {self.method!r}")
        solver_parameters = inspect.signature(SOLVERS[self.method]).parameters
        options = {}
        for name, value in self.get_params(deep=False).items():
            if name in solver_parameters and (value is not None or name == "prior"):
                options[name] = value
            elif value is not None and name not in _ESTIMATOR_PARAMETERS:
                raise ValueError(
                    f"method={self.method!r} does not take {name}, which must be None; "
                    f"got {value!r}"
                )
        if self.dictionary is None and not {"max_atoms", "tol", "noise_std"} & set(options):
            options["max_atoms"] = self._get_default_sparsity()
        return options

    def _encode_signals(self, X: Array) -> Array:
        D = self._get_dictionary()
        if X.shape[1] != D.shape[0]:
            hint = "; atoms are columns, so pass its transpose" if X.shape[1] == D.shape[1] else ""
            raise ValueError(f"X has shape {X.shape}, but dictionary has shape {D.shape}{hint}")
        options = self._get_solver_options()
        atoms = D.array.astype(X.dtype) if D.is_dense and D.dtype != X.dtype else D
        missing_mask = np.isnan(X)
        observed = ~missing_mask if missing_mask.any() else None
        codes = SOLVERS[self.method](atoms, X, observed=observed, **options).tocsr()
        return codes.astype(X.dtype, copy=False).toarray()

    @property
    def _n_features_out(self) -> int:
        return self._get_dictionary().shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.dictionary is None
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
