"""A package, so that `fenced.py` can share the fence of the driver."""
