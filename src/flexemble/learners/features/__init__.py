"""Members' preprocessing, fitted on a fold's training rows."""
