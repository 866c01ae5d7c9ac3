"""Local models on transformers and torch. Only `backend` and `settings` import without them."""
