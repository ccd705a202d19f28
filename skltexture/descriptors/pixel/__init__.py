"""`PixelFeatures`, which describe each pixel for `PixelClassifier`."""
