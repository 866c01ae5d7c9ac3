"""Putting arms to items, and comparing them.

An `experiment` plans the items, the `evaluator` gets and grades their answers into a `store`, and `compare`
turns the outcomes into `results`.
"""
