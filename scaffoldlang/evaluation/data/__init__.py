"""Reading data files as streams of rows, and a task's rows as a checked data set."""
