"""Which Unix times are dates. This module needs neither numpy nor Numba."""

EARLIEST = 1e8  # a time before 1973 is a stopwatch's, or an unset clock's: it has no date
LATEST = 7.2e9  # the year 2198; a later time is a damaged number
