"""Several conversations for one answer."""
