"""From a reply's words to a value, in three stages.

1. `thinking` drops what the model wrote for itself.
2. `statements` finds where the reply states its answer: between `markers` such as `[[...]]`, in the `fields`
   of a JSON object or a tool call (`records`), or in sentences (`prose`). What the reply only supposes or
   takes back (`revisions`) is left out, and so are the places that it rules out (`rejections`).
3. `numbers` (with `quantities`), `choices`, `yes_no`, `texts`, `labels`, `coordinates` (with `notations`) and
   `verdicts` read that as one type of answer.

Every stage gives None rather than guess, and takes time in proportion to the reply's length.
"""
