"""Subscribers to a running service."""
