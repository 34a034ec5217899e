"""How a `Dataset` is stored, for the library and saved models alike."""
