"""Storing, counting and publishing results."""
