import numpy as np

from milcore import Dataset


def dataset(bags, y, **members):
    y = np.asarray(y)
    classes = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y)
    ids, features = [f"bag{i}" for i in range(len(y))], [f"f{j}" for j in range(bags[0].shape[1])]
    return Dataset(bags, y, ids, classes.astype(str).tolist(), features, **members)


def table(data):
    """The text of a CSV file with one row per instance."""
    rows = [
        ",".join([name, str(label), *map(str, instance)])
        for name, label, bag in zip(data.bag_ids, data.y, data.bags, strict=True)
        for instance in bag
    ]
    return "\n".join([",".join(["bag", "label", *data.feature_names]), *rows, ""])
