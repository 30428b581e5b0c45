"""Choosing the next trial. Each strategy has a file."""
