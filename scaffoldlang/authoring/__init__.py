"""Tools for writing specs: the review of a spec on a picture, the live preview and the language server."""
