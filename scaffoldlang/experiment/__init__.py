"""`sl.run` and `sl.rescore`: a study, and then its report. `search` shares their `options`."""
