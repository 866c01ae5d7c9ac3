"""The functions that `scaffoldlang` exports: one module for each, so that using one imports no other."""
