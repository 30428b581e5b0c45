"""How a model sees samples."""
