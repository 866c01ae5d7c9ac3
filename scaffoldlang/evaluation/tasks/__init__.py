"""One module a task, over shared readers, metrics and judging. `registry` names them."""
