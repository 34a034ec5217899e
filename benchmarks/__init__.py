"""Measures MIL Explorer beside its peers. Run `python -m benchmarks` in a checkout."""
