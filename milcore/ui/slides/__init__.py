"""The deep-zoom viewer of whole slides, and the search for slides that have moved."""
