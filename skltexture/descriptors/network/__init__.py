"""`NetworkFeatures`, from a pretrained network, which any estimator can add."""
