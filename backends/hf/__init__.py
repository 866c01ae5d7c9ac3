"""Local models on transformers and torch. Importing `backend` imports neither."""
