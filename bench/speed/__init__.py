"""Time each interface beside its peer, in the same run, on fresh random inputs."""
