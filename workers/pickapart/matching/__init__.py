"""Recognition of known flat parts."""
