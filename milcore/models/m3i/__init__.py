"""Maximum Margin Multi-Instance Learning (Wang, Huang, Kamangar, Nie and Ding, NIPS 2011).

Begin with `paper`, which has the method as printed, in the order of its equations. `balanced`, the
default, overrides one step for each departure. `training` alternates the two steps of either, and
`solver` solves them. `estimator.M3I` is the scikit-learn classifier, and keeps one `super_bag` per
class. The other modules serve these, or explain or store a fitted model.
"""

from milcore.models.m3i.estimator import FORMULATIONS, M3I, VARIANTS

__all__ = ["FORMULATIONS", "M3I", "VARIANTS"]
