"""How good a model is: splits, scores, baselines, searches and trust checks."""
