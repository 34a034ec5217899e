"""The lessons' figures, as lists of SVG marks on a canvas of one size."""
