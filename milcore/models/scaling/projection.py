"""Principal component analysis of wide data."""

WIDE = 256  # n_components="auto" reduces data with more features than this
AUTO_COMPONENTS = 48


def working_features(p: int, standardize: bool, n_components: int | str | None) -> int:
    """Return the most coordinates that p features are reduced to; p if they are not reduced."""
    if n_components == "auto":
        return AUTO_COMPONENTS if standardize and p > WIDE else p
    return p if n_components is None else min(int(n_components), p)
