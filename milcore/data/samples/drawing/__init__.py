"""Seeded landscapes with a true mask for each class, painted in NumPy."""
