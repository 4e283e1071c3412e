from functools import partial

import pytest
from hypothesis import HealthCheck, settings

import pursuitlib as pl

pytest.register_assert_rewrite("tests.support")

from tests.support.solvers import COMPILED_SOLVERS  # noqa: E402

# There is no deadline, because the first call of a kernel compiles it.
settings.register_profile(
    "deterministic",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("deterministic")


@pytest.fixture(params=["compiled", "numpy"])
def engine(request, monkeypatch):
    """Run a test once for each engine, which becomes the default of `COMPILED_SOLVERS`."""
    for name in COMPILED_SOLVERS:
        monkeypatch.setattr(pl, name, partial(getattr(pl, name), engine=request.param))
    return request.param
