"""A simulated absolute gravimeter: its noise, its faults and its links."""
