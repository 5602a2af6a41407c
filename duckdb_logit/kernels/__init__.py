"""Reduce steps in NumPy. Each takes the rows of one group as batches of arrays, and knows nothing of DuckDB."""
