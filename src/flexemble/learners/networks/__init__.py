"""Neural networks, trained in NumPy."""
