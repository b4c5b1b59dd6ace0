"""The one search loop, with its budget, samplers, workers and journal."""
