"""Calling a model: retries, the call cache and the budget."""
