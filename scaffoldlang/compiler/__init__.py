"""From a spec and its images to the scene, the prompt and the decoder."""
