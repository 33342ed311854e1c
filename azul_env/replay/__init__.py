"""The replay format: recorded games, checked against the rules."""
