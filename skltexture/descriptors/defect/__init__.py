"""`DefectFeatures`, which describe small cells for `DefectDetector`."""
