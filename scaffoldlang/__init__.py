"""A language for visual scaffolds: one source gives the overlay, the prompt and the decoder."""
