"""The live page."""

from pickapart.viewer.viewer import Viewer

__all__ = ["Viewer"]
