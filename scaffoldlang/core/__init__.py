"""What every other layer shares: geometry, pictures, the scene, messages and errors."""
