"""Region providers: where the regions that a `marks` block labels come from."""
