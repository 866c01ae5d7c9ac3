"""The Lark grammar of `.scaf` files. Data only."""
