"""Training data: scaling, gaps and compression."""
