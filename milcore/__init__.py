"""Multi-instance learning that you can see into."""
