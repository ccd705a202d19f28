"""Preparing an image: what is left out of it, its light, and its exposure."""
