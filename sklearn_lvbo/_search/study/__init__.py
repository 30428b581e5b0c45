"""Keeping trials, running them, and reporting on them."""
