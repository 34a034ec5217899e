"""Multi-instance learning that you can see into.

>>> import milcore
>>> run = milcore.train(milcore.load_sample("musk1"))
>>> picture = run.show()  # in a notebook: a held-out bag under its map
>>> run.model.metrics_.shape
(2, 166, 166)
"""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that commands start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
