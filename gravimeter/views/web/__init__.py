"""What the report and the live page share: markup, figures and their assets."""
