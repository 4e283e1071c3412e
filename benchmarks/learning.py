"""`learn_dictionary` against SPAMS and scikit-learn, on patches of photographs."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import spams
from sklearn.decomposition import MiniBatchDictionaryLearning

import pursuitlib as pl
from pursuitlib.core.types import Array
from pursuitlib.experiments import photograph_patches
from pursuitlib.jit.threads import get_thread_count

from .storage import Row

ATOM_COUNT = 256
MAX_ATOMS = 8
SPAMS_LASSO_MODE = 2  # lambda1 is the regularisation parameter
SPAMS_L0_MODE = 3  # lambda1 is the number of atoms in a code
SPAMS_OBJECTIVES = {
    f"{MAX_ATOMS} atoms": {"mode": SPAMS_L0_MODE, "lambda1": MAX_ATOMS},
    "lasso 10": {"mode": SPAMS_LASSO_MODE, "lambda1": 10},
    "lasso 20": {"mode": SPAMS_LASSO_MODE, "lambda1": 20},
    "lasso 40": {"mode": SPAMS_LASSO_MODE, "lambda1": 40},
}


def remove_means(patches: Array) -> Array:
    return patches - patches.mean(axis=1, keepdims=True)


def evaluate_learner(label: str, learn_atoms: Callable[[], Array], Y_test: Array) -> Row:
    """Time one call of `learn_atoms`, and compute its dictionary's RMS error on `Y_test`."""
    start_time = time.perf_counter()
    D = learn_atoms()
    seconds = time.perf_counter() - start_time
    residual_norms = pl.omp(D, Y_test, max_atoms=MAX_ATOMS).residual_norm
    rms_error = np.sqrt(np.mean(residual_norms**2) / Y_test.shape[1])
    return {"learner": label, "seconds": seconds, "error": rms_error}


def measure_learning() -> Iterator[Row]:
    Y_train = remove_means(photograph_patches(n_each=16_667))
    Y_test = remove_means(photograph_patches(["chelsea", "grass"], 5000))
    Y_fortran = np.asfortranarray(Y_train.T)

    pl.learn_dictionary(Y_train, n_steps=1)  # loads the kernels
    for step_count in 25, 100:
        run_library = partial(pl.learn_dictionary, Y_train, n_steps=step_count)
        yield evaluate_learner(f"`learn_dictionary`, {step_count} steps", run_library, Y_test)

    for batch_count in 200, 1000:
        for objective, options in SPAMS_OBJECTIVES.items():
            run_spams = partial(
                spams.trainDL,
                Y_fortran,
                K=ATOM_COUNT,
                batchsize=512,
                iter=batch_count,
                numThreads=get_thread_count(),
                verbose=False,
                **options,
            )
            label = f"`trainDL`, {objective}, {batch_count} batches"
            yield evaluate_learner(label, run_spams, Y_test)

    estimator = MiniBatchDictionaryLearning(ATOM_COUNT, alpha=20, max_iter=1, random_state=0)
    yield evaluate_learner(
        "scikit-learn, lasso 20, one pass", lambda: estimator.fit(Y_train).components_.T, Y_test
    )
