"""`MultiscalePatternHistogram`, which describes windows for `TextureSegmenter`."""
