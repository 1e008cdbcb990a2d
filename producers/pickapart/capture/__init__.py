"""Sources of frames, and the loop that submits them."""
