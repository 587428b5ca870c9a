"""Benchmarks beside peers, and the experiments that the docs quote."""
