"""Just-in-time compilation: decorators, SIMD vectors and threads.

This is the only package that uses numba's private API, so pyproject.toml bounds numba's version.
"""
