"""Separation and measurement of fibers, with no templates."""
