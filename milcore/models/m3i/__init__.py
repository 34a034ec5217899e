"""Maximum Margin Multi-Instance Learning (Wang, Huang, Kamangar, Nie and Ding, NIPS 2011)."""

from milcore.models.m3i.estimator import FORMULATIONS, M3I, VARIANTS

__all__ = ["FORMULATIONS", "M3I", "VARIANTS"]
