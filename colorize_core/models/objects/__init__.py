"""The object model, SAM 2.1 tiny: it outlines the thing under a point."""
