"""A running service, in a terminal or on a web page."""
