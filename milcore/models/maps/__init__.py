"""Where a class is in a bag: a score for each token or instance, and the level at which it is lit.

`dense` turns any such score into maps. The scores themselves come from each method's
`Method.activation`, or from likeness.
"""
