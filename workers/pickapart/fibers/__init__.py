"""Separation and measurement of fibers, with no templates."""

from pickapart.fibers.separation import find_fibers, separate_fibers, warm_fibers

__all__ = ["find_fibers", "separate_fibers", "warm_fibers"]
