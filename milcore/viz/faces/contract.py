"""What every kind of data offers to the pages, reports and notebooks that draw it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from markupsafe import Markup

from milcore.data.dataset import Dataset
from milcore.evaluation.run import Run
from milcore.viz.scale import DENSE, Scale, number

Size = Literal["small", "large"]  # one of many in a gallery, or the subject of a page
WARM, COOL = "#F2701D", "#3B8FE0"  # high and negative values; both read on light and on dark
_STRONGEST = {WARM: 0.55, COOL: 0.3}  # opacities under which text and lines stay legible
_FAINTEST = 0.3  # the least strength of an instance that must be seen to be highlighted
STAR = "★"


class Drawing(NamedTuple):
    """A fragment of HTML that needs no style sheet, script or server. Users' text is escaped.

    It fills its parent's width and takes its ink from the parent's `color`, so it suits any theme.
    An element that stands for one instance has that instance's position as `data-instance`.

    Attributes:
        aspect: Width over height, or None for text, whose height follows from its width.
    """

    html: Markup
    aspect: float | None

    def __html__(self) -> Markup:
        return self.html


@dataclass(frozen=True)
class View:
    """How to draw a bag.

    Attributes:
        chosen: An instance to outline.
        off: Instances to strike out, because the model does not see them.
        true: Instances to star, because they are known to show the class. Pictures take a mask
            in `overlay` instead.
        first: Instances to show first, in place of the leading ones, where not all fit.
        borders: Whether to show where one instance ends and the next begins, if that is not plain.
        overlay: Keyword arguments of `viz.overlay.overlay`, which only pictures use.
        side: A picture's longer side in pixels, in place of the one that `size` gives.
    """

    size: Size = "small"
    chosen: int | None = None
    off: frozenset[int] = frozenset()
    true: frozenset[int] = frozenset()
    overlay: Mapping[str, Any] = field(default_factory=dict, hash=False)
    side: int | None = None
    borders: bool = False
    first: tuple[int, ...] = ()


SMALL = View()


@dataclass(eq=False)
class Face(ABC):
    """Draws the bags and instances of one data set. Bag i and instance j are positions in it.

    Attributes:
        covers: Whether a map covers part of what it is drawn on. If so, the bare bag is worth
            showing beside it, and `View.overlay` has an effect.
        bag_width: The least width at which a small drawing of a bag is legible, in CSS pixels.
        instance_width: The same for an instance.
    """

    covers: ClassVar[bool] = False
    bag_width: ClassVar[int] = 280
    instance_width: ClassVar[int] = 100
    data: Dataset

    @abstractmethod
    def bag(
        self,
        i: int,
        values: np.ndarray | None = None,
        scale: Scale | None = None,
        view: View = SMALL,
    ) -> Drawing:
        """Draw a bag: bare, or under `values` (one per instance, or from `self.values`)."""

    @abstractmethod
    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        """Draw one instance."""

    def values(self, run: Run, quantity: str, i: int, k: int, view: View = SMALL) -> np.ndarray:
        """Return a run's map for class k, at the finest resolution that this face can draw."""
        return run.values(quantity, [i])[0][:, k]

    def describe(self, i: int, j: int) -> str:
        """Say in plain text what an instance holds, for a tooltip or a table. May be empty."""
        return ""

    def remark(self, i: int, j: int) -> str:
        """Say in plain text what to notice in a large drawing of an instance. May be empty."""
        return ""

    def leading(self, i: int, values: np.ndarray) -> int:
        """Find the instance at the peak of a map from `self.values`, which is not all NaN."""
        return int(np.nanargmax(values))

    def instance_at(
        self, i: int, x: float, y: float, values: np.ndarray | None = None
    ) -> int | None:
        """Find the instance under a click that met no `data-instance`; x and y run from 0 to 1.

        `values` are those of the map that was clicked, if any.
        """
        return None

    def with_truth(self, view: View, i: int, k: int) -> View:
        """Return the view with the known true instances of class k in bag i marked."""
        if (truth := self.data.instance_truth) is None:
            return view
        return replace(view, true=frozenset(np.flatnonzero(truth[i][:, k] > 0.5).tolist()))

    def credit(self, i: int) -> str:
        """Return whom to credit wherever the bag or one of its instances is shown, if anyone."""
        return ""

    def credits(self, bags: Iterable[int]) -> dict[str, str]:
        """Return the credit of each of these bags that has one, by the bag's name."""
        return {self.data.bag_ids[i]: credit for i in bags if (credit := self.credit(i))}

    def legend(self, scale: Scale, view: View = SMALL) -> tuple[list[str], str, str]:
        """Return the CSS colours of a bar that explains a map, and the words at its two ends."""
        low, ends = scale.low, scale.ends
        if scale.quantity.name in DENSE:
            low, ends = 0, (scale.quantity.ends[0] + "  ≤ 0" * scale.numbered, ends[1])
        shades = strengths(np.linspace(low, scale.high, 9), scale, 9)
        return [tint(strength) for strength in shades], *ends


def strengths(values: np.ndarray | None, scale: Scale | None, count: int) -> np.ndarray:
    """Map `count` values to the range from -1 (most against) to 1 (leading). NaN becomes 0."""
    if values is None or scale is None:
        return np.zeros(count)
    values = np.asarray(values, dtype=float)
    if scale.quantity.name in DENSE:
        found = np.where(values > 0, _FAINTEST + (1 - _FAINTEST) * values / (scale.high or 1), 0)
    elif scale.quantity.shape == "signed":
        found = values / np.where(values > 0, scale.high or 1, abs(scale.low) or 1)
    elif scale.quantity.shape == "order":
        found = 1 - (1 - _FAINTEST) * scale.place(values)
    else:
        found = scale.place(values)
    return np.nan_to_num(found).clip(-1, 1)


def ranking(values: np.ndarray | None, scale: Scale | None, count: int, view: View) -> np.ndarray:
    """Order `count` instances: `view.first`, then the leading ones, then those without a value."""
    order = np.arange(count)
    if values is not None and scale is not None:
        order = np.argsort(values if scale.quantity.shape == "order" else -values, kind="stable")
    return np.concatenate([np.array(view.first, int), order[~np.isin(order, view.first)]])


def tint(strength: float) -> str:
    """Return a translucent CSS colour to lay behind an instance."""
    colour = WARM if strength >= 0 else COOL
    return f"{colour}{round(255 * _STRONGEST[colour] * abs(strength)):02X}"


def value_note(values: np.ndarray | None, scale: Scale | None, j: int) -> str:
    """Word instance j's value for a tooltip, such as "Evidence 0.31"."""
    if values is None or scale is None or np.isnan(values[j]):
        return ""
    return f"{scale.title} {number(values[j])}"
