"""Draw any bag or instance as HTML, whether it is a picture, text or rows of numbers.

`contract.py` defines what a face offers. `pictures.py`, `text.py` and `rows.py` implement it, and
`face_of` is the only place that asks what kind of data it has.
"""

from weakref import WeakKeyDictionary

import numpy as np

from milcore.data.dataset import Dataset
from milcore.evaluation.run import Run
from milcore.viz.faces.contract import DEFAULT, BagMap, Drawing, Face, Look
from milcore.viz.faces.pictures import PictureFace
from milcore.viz.faces.profile import Band
from milcore.viz.faces.rows import PlaneFace, RowFace
from milcore.viz.faces.text import TextFace
from milcore.viz.faces.timeline import TimelineFace
from milcore.viz.scale import Scale, scale_of

__all__ = ["BagMap", "Drawing", "Face", "Look", "draw_map", "face_of", "leading_instance"]
_bands: WeakKeyDictionary[Dataset, Band] = WeakKeyDictionary()


def face_of(source: Dataset | Run) -> Face:
    """Return the face of a data set, or of a run's data.

    Rows are compared with the ordinary instances of the data. For a run on new bags, those come
    from the data that the model was trained on.
    """
    data = source.data if isinstance(source, Run) else source
    if data.pictures is not None:
        return PictureFace(data, data.pictures)
    if data.texts:
        return TextFace(data, data.texts)
    reference = (source.trained or source).data if isinstance(source, Run) else data
    if reference not in _bands:
        _bands[reference] = Band.of(reference)
    band = _bands[reference]
    if data.times:
        return TimelineFace(data, band, data.times)
    return (PlaneFace if len(data.feature_names) == 2 else RowFace)(data, band)


def leading_instance(run: Run, quantity: str, i: int, k: int) -> int | None:
    """Find the instance where bag i's map for class k is brightest, if the bag has that map."""
    face = face_of(run)
    if np.isnan(values := face.values(run, quantity, i, k)).all():
        return None
    return face.leading(i, -values if run.quantity(quantity).shape == "order" else values)


def draw_map(
    run: Run, quantity: str, i: int, k: int, scale: Scale | None = None, look: Look = DEFAULT
) -> Drawing:
    """Draw bag i under the map of a quantity for class k, by default on the run's own scale."""
    face = face_of(run)
    values = face.values(run, quantity, i, k, look)
    return face.bag(i, BagMap(values, scale or scale_of(run, quantity), k), look)
