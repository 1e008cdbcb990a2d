"""DXF drawings of flat parts: their curves, the loops that those close, and a picture of the result."""
