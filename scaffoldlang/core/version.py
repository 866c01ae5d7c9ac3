"""The release, for the package's metadata and for what it stores."""

__version__ = "0.2.0"
