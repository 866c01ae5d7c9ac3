"""Frames to pixels, SVG and PDF. Renderers know the primitives of `core.shapes` and no mark."""
