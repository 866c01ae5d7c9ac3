"""From a reply's words to a value."""
