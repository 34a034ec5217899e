"""The parts that pages are laid out from, one module or package per page."""
