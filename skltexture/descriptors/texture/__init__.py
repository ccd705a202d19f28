"""`TextureFeatures`, which describe a whole image for `TextureClassifier`."""
