"""Labelling pixels from scribbles or masks."""
