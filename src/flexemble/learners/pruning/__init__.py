"""Boosters whose trees' sizes are learnt: grow more splits than fit, and prune the least useful."""
