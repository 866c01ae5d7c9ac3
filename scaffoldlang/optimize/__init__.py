"""Finding the best variant of a space within a budget of calls, by racing the variants on shared clusters.

`space`, `surrogate`, `allocator` and `split` are the algorithm, and know only numbers. `candidates`,
`screening` and `loop` give it specs, items and an evaluator. `store` keeps it on disk, and `search` joins
them.
"""
