"""Weighted ensembles: members, their weights, and the search for both."""
