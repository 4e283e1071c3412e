"""The solvers, defined in NumPy for one signal at a time. Start with `loop.py`.

==================  =========================================================================
loop                The two loops (forward selection, support exchange), IRLS and `pursue`
step                `Step`, the state that the loops and their rules share
greedy              `omp`, `ols`, `gomp`, `mp`
thresholding        `cosamp`, `htp`
simultaneous        `somp`
bayesian            `camp`, `map_omp`, `augment`
robust              `kns_omp`, `cmp`, `robust_omp`
model_selection     ``max_atoms="auto"``, by minimum description length
engine              Runs a solver on a batch, in NumPy or through its kernel in `compiled/`
registry            The solvers by name
==================  =========================================================================
"""
