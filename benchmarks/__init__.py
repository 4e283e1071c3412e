"""Speed and memory benchmarks against other libraries. book/results.md shows the results."""
