"""Spaces, optimisers, workers and the one search loop."""
