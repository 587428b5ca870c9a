"""Replay: readers joined to the pipeline, and the campaign that results."""
