"""A run's results as people read them: a table, JSON, CSV and one HTML page."""
