"""B. Bhanu and J. C. Ming, "Recognition of Occluded Objects: A Cluster Structure Paradigm", and its baseline."""

from pickapart.matching.published.finder import PublishedFinder

__all__ = ["PublishedFinder"]
