"""The pure middle, from drops to results. It does no I/O and reads no clock."""
