"""Tables, files and pages that present results. Nothing here computes a statistic."""

PICTURED = 200
"""Items that get pictures in a report, unless the user says otherwise."""
