"""Finding narrow phases, with no labels."""
