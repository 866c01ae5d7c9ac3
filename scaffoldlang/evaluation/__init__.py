"""Does a scaffold help? Data sets, tasks, metrics, statistics and runs."""
