"""What lets any member cope with change: recent rows, guarded clocks, and a baseline in time."""
