"""The syntax of `.scaf` files: parse, merge, alternatives, format. It knows no block or key."""
