"""O. Yáñez-Suárez and M. R. Azimi-Sadjadi, "Unsupervised Clustering in Hough Space for Identification of Partially
Occluded Objects".
"""

from pickapart.fibers.published.identification import identify_fibers

__all__ = ["identify_fibers"]
