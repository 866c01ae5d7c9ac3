"""Taking compiled conversations through a model: retries, the call cache and the budget."""
