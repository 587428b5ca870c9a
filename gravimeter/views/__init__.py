"""Results for people: text, files, the report and the live views."""
