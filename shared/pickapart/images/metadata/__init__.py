"""What a picture's file and its sidecar say about its pixel size and its data bar."""
