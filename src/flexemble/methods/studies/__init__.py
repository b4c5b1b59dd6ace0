"""The two publications' experiments, on any table."""
