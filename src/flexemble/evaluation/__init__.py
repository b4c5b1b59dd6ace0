"""Metrics, folds, out-of-fold scores and the unbiased estimate."""
