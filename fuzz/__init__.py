"""Generated input for the parsers: `python -m fuzz [--seconds N] [--seed N] [TARGET...]`."""
