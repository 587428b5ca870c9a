"""A replay as one HTML page."""
