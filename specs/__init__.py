"""The presets. Data only."""
