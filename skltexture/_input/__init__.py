"""Files, the gate that checks every image, label and mask files, units and limits."""
