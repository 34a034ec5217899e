"""Stands in for umap-learn in the browser tests' server, which would spend a minute compiling it.

The layout still comes from the UMAP worker process and replaces the page's PCA.
"""


class UMAP:
    def __init__(self, init, **_):
        self.init = init

    def fit_transform(self, points):
        return self.init[:, ::-1]
