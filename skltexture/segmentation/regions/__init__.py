"""Finding wide regions of texture, with no labels."""
