"""From a reply's words to a value, in three stages.

1. `thinking` drops what the model wrote for itself.
2. `statements` finds where the reply states its answer: between markers such as `[[...]]`, in a field of
   a JSON object or a tool call (`records`), or in sentences (`prose`).
3. `numbers`, `choices`, `yes_no`, `texts`, `labels` and `coordinates` read that as one type of answer.

Every stage gives None rather than guess, and takes time in proportion to the reply's length.
"""
