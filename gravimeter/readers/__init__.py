"""Recorded campaigns, in whatever form, as batches of drops."""
