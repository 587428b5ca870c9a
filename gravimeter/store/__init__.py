"""The SQLite file that holds every drop as received and every group as published."""
