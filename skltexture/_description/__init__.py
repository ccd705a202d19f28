"""What descriptors say of an image, in the forms that the estimators learn from."""
