"""A recipe applied to a frame: the one path that commands and workers share."""
