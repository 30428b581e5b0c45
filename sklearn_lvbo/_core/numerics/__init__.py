"""Linear algebra, solvers, threads and memory."""
