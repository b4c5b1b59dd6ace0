"""What every trial of a run shares: rows, folds, the metric and the loss."""
