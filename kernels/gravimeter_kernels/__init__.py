"""Numba code: arrays in, arrays out. Private to the project; use `gravimeter` instead."""
