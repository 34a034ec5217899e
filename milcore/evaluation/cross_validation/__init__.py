"""What runs and judges the folds of a comparison or a search."""
