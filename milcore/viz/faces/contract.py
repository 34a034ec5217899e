"""What every kind of data offers to the pages, reports and notebooks that draw it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from markupsafe import Markup

from milcore.data.dataset import Dataset
from milcore.evaluation.run import Run
from milcore.viz.overlay import OPACITY
from milcore.viz.scale import DENSE, Scale, format_number

Size = Literal["small", "large"]  # one of many in a gallery, or the subject of a page
WARM, COOL = "#F2701D", "#3B8FE0"  # high and negative values; both read on light and on dark
_STRONGEST = {WARM: 0.55, COOL: 0.3}  # opacities under which text and lines stay legible
_FAINTEST = 0.3  # the least strength at which an instance looks highlighted; chosen by eye
_MOST_FIRST = 12  # instances in `Look.first`: the most profiles that a drawing holds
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


class BagMap(NamedTuple):
    """A bag's values for class k, one per instance or from `Face.values`, and their scale."""

    values: np.ndarray
    scale: Scale
    k: int


@dataclass(frozen=True)
class Look:
    """How to draw a bag. Only pictures have a `style` and an `opacity`, as in `overlay`.

    Attributes:
        original: Whether a page puts the bare picture beside the map. If not, pointing shows it.
        masks: Whether to mark the truth for the map's class: an outline on a picture, else stars.
        side: A picture's longer side in pixels, in place of the one that `size` gives.
        chosen: An instance to outline.
        off: Instances to strike out, because the model does not see them.
        borders: Whether to show where one instance ends and the next begins, if that is not plain.
        first: Instances to show in place of the leading ones, where not all fit. Drawings that
            are compared share it, so that they show the same instances.
    """

    style: str = "spotlight"
    opacity: float = OPACITY
    original: bool = True
    masks: bool = False
    size: Size = "small"
    side: int | None = None
    chosen: int | None = None
    off: frozenset[int] = frozenset()
    borders: bool = False
    first: tuple[int, ...] = ()

    def led_by(self, values: np.ndarray) -> "Look":
        """Return the look that shows first the instances whose values are largest in size."""
        order = np.argsort(-np.abs(np.nan_to_num(values)), kind="stable")
        return replace(self, first=tuple(order[:_MOST_FIRST].tolist()))


DEFAULT = Look()


@dataclass(eq=False)
class Face(ABC):
    """Draws the bags and instances of one data set. Bag i and instance j are positions in it.

    Attributes:
        is_picture: Whether bags are pictures. A map covers part of one, so the original is worth
            showing beside it.
        opaque: Whether a map's strongest colour is solid. It is translucent behind text or curves.
        bag_width: The least width at which a small drawing of a bag is legible, in CSS pixels.
        instance_width: The same for an instance.
    """

    is_picture: ClassVar[bool] = False
    opaque: ClassVar[bool] = False
    bag_width: ClassVar[int] = 280
    instance_width: ClassVar[int] = 100
    data: Dataset

    @abstractmethod
    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        """Draw a bag, bare or under a map."""

    @abstractmethod
    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        """Draw one instance."""

    def values(self, run: Run, quantity: str, i: int, k: int, look: Look = DEFAULT) -> np.ndarray:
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

    def credit(self, i: int) -> str:
        """Return whom to credit wherever the bag or one of its instances is shown, if anyone."""
        return ""

    def credits(self, bags: Iterable[int]) -> dict[str, str]:
        """Return the credit of each of these bags that has one, by the bag's name."""
        return {self.data.bag_ids[i]: credit for i in bags if (credit := self.credit(i))}

    def legend(self, scale: Scale, look: Look = DEFAULT) -> tuple[list[str], str, str]:
        """Return the CSS colours of a bar that explains a map, and the words at its two ends."""
        low, ends = scale.low, scale.ends
        if scale.quantity.name in DENSE:
            low, ends = 0, (scale.quantity.ends[0] + "  ≤ 0" * scale.numbered, ends[1])
        shades = _strengths(np.linspace(low, scale.high, 9), scale)
        return [tint(strength, self.opaque) for strength in shades], *ends


class Highlights:
    """What a map makes of each instance of bag i, for the faces that draw instances one by one.

    Attributes:
        strength: (n_i,) from -1, most against the class, to 1. It is 0 without a value.
        order: All instances: `look.first`, then the leading ones, then those without a value.
        starred: The instances that are known to show the class, if `look.masks`.
    """

    def __init__(self, data: Dataset, i: int, bag_map: BagMap | None, look: Look) -> None:
        count = len(data.bags[i])
        self.look, self.values, self.title = look, np.full(count, np.nan), ""
        self.strength, order = np.zeros(count), np.arange(count)
        self.starred: set[int] = set()
        if bag_map:
            self.values, scale, k = bag_map
            self.title, self.strength = scale.title, _strengths(self.values.astype(float), scale)
            sign = 1 if scale.quantity.shape == "order" else -1
            order = np.argsort(sign * self.values, kind="stable")
            if look.masks and data.instance_truth is not None:
                self.starred.update(np.flatnonzero(data.instance_truth[i][:, k] > 0.5))
        self.order = np.concatenate([np.array(look.first, int), order[~np.isin(order, look.first)]])

    @property
    def chosen_first(self) -> np.ndarray:
        """`order`, but starting with the chosen instance, if there is one."""
        chosen = self.look.chosen
        return self.order if chosen is None else np.append(chosen, self.order[self.order != chosen])

    def colour(self, j: int) -> str:
        return WARM if self.strength[j] > 0 else COOL

    def note(self, j: int) -> str:
        """Word instance j's value for a tooltip, such as "Evidence 0.31"."""
        return "" if np.isnan(self.values[j]) else f"{self.title} {format_number(self.values[j])}"


def tint(strength: float, opaque: bool = False) -> str:
    """Return a CSS colour to lay behind an instance. Only with `opaque` can it be solid."""
    colour = WARM if strength >= 0 else COOL
    return f"{colour}{round(255 * (1 if opaque else _STRONGEST[colour]) * abs(strength)):02X}"


def _strengths(values: np.ndarray, scale: Scale) -> np.ndarray:
    if scale.quantity.name in DENSE:
        found = np.where(values > 0, _FAINTEST + (1 - _FAINTEST) * values / (scale.high or 1), 0)
    elif scale.quantity.shape == "signed":
        found = values / np.where(values > 0, scale.high or 1, abs(scale.low) or 1)
    elif scale.quantity.shape == "order":
        found = 1 - (1 - _FAINTEST) * scale.place(values)
    else:
        found = scale.place(values)
    return np.nan_to_num(found).clip(-1, 1)
