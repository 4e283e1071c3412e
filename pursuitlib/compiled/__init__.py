"""The compiled engine. It accelerates the solvers of `solvers/`, and adds no feature.

Each solver's kernel is in the file of its name, and follows its NumPy definition in names and
order. Start with `omp.py`, beside the book's chapter on implementing OMP.

==========================  =================================================================
omp                         OMP, OLS, gOMP and MAP-OMP in Gram form
omp_qr                      The same by QR: the fallback, ``nonnegative`` and ``"auto"``
mp, cosamp, somp, camp      Those solvers
kns_omp, robust_omp         The robust solvers, on `irls` and `weights`
dispatch                    The entry point: which kernel runs, on which tables
batch, driver               The loops over slices (in Python) and over signals (compiled)
tables, packing             What all signals share: the dictionary, its Gram matrix, the prior
records, caches             The records that kernels pass around; all global state
==========================  =================================================================

The other files hold the subroutines that several kernels share. "Energy" is a squared norm.
"""
