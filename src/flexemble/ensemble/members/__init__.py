"""The kinds of member. Only workers import these, and with them the libraries."""
