"""Results as plain text, JSON and CSV."""
