"""Points, curves and transforms. Pixel centres are at integers, x runs right and y down."""
