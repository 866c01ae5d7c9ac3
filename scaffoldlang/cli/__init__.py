"""The `scaffoldc` command: arguments and printing. One module for each command."""
