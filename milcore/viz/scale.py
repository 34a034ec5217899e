"""The colour scale of a per-instance quantity, shared by all bags and classes of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from PIL import ImageColor
from plotly.colors import sequential

from milcore.errors import DataError
from milcore.evaluation.inspection.difference import comparable_values
from milcore.evaluation.run import Run
from milcore.models.quantities import Quantity
from milcore.viz.style import DIVERGING

# A spotlight's colours, from the lowest step to the highest. Each is lighter than the last.
STEPS = ("#8A3FD1", "#E8437A", "#FF9022", "#FFEE2E")
DENSE = ("activation", "likeness")  # the quantities that have a pixel map, and are lit above 0

# The limits below were chosen by eye, on flowers, tiles, platelets and slides with lesions.
_LOW_QUANTILE = 0.02  # of the weights, which is the low end of their scale
_PEAK_QUANTILE = 0.8  # of the bags' highest values, which is the high end
_OUTLIERS, _MOST_CLIPPED = 2, 3  # except for 2 outliers, no value is over 3 times the high end
_UNLIT = 1 / 3  # the lowest share of a scale, which a spotlight leaves dark
_LEAST_CHANGE = 0.1  # of the values' range: a scale of changes is never narrower
_BAGS, _INSTANCES = 60, 100_000  # the most that are read to set a scale, which limits the wait


@dataclass(frozen=True)
class Scale:
    """Values from `low` to `high` run through the colours; values beyond take the end's colour.

    Attributes:
        flat: Whether all values are equal.
        clipped: Whether some values lie below `low`, and above `high`.
        numbered: Whether a legend gives numbers beside its words.
    """

    quantity: Quantity
    low: float
    high: float
    flat: bool = False
    clipped: tuple[bool, bool] = (False, False)
    numbered: bool = True

    @classmethod
    def of(cls, quantity: Quantity, bags: Iterable[np.ndarray]) -> "Scale":
        """Fit a scale to the values of some bags.

        The end follows each bag's highest value, not a quantile of all: a lesion may be one tile
        in a thousand, and has to stand out from the rest.
        """
        known = [finite for bag in bags if len(finite := bag[np.isfinite(bag)])]
        if not known:
            return cls(quantity, -1 if quantity.shape == "signed" else 0, 1, flat=True)
        values = np.concatenate(known)
        if quantity.shape == "order":
            return cls(quantity, 1, max(2, float(values.max())))
        if quantity.shape == "signed":
            # Most classes are absent from a bag, so the negative side is the longer and duller.
            reach = max(_top(known), _top([-bag for bag in known]) / 2, 0)
            reach = reach or float(np.abs(values).max())
            return cls(quantity, -(reach or 1), reach or 1, flat=not reach).showing(values)
        for low, high in (
            (np.quantile(values, _LOW_QUANTILE), _top(known)),
            (values.min(), values.max()),
        ):
            if high - low > 1e-3 * abs(high):
                return cls(quantity, float(low), float(high)).showing(values)
        return cls(quantity, 0, 2 * float(high) or 1, flat=True)

    def showing(self, values: np.ndarray) -> "Scale":
        """Return the same scale, with `clipped` set if it clips any of these values."""
        below, above = bool((values < self.low).any()), bool((values > self.high).any())
        return replace(self, clipped=(self.clipped[0] or below, self.clipped[1] or above))

    @property
    def title(self) -> str:
        return self.quantity.title

    @property
    def cutoff(self) -> float:
        """The value above which a spotlight falls. It is the same in every bag on this scale."""
        if self.quantity.name in DENSE:
            return 0.0
        neutral = 0 if self.quantity.shape == "signed" else self.low
        return neutral + _UNLIT * (self.high - neutral)

    def steps(self, values: np.ndarray) -> np.ndarray:
        """Return 0 where a spotlight leaves a value dark, and else its place in `STEPS`, from 1.

        The steps divide the range from `cutoff` to `high` evenly. In an order every value is lit,
        and the first is the brightest.
        """
        if self.quantity.shape == "order":
            height = (1 - self.place(values)).clip(1e-9)
        else:
            height = (values - self.cutoff) / (self.high - self.cutoff)
        return np.ceil(np.nan_to_num(height).clip(0, 1) * len(STEPS)).astype(np.uint8)

    @property
    def colours(self) -> list[str]:
        if self.quantity.shape == "signed":
            return DIVERGING
        if self.quantity.shape == "order":
            return sequential.Plasma[:0:-1]
        return ["#0B0724", *sequential.Inferno[1:]]  # Streamlit reserves Inferno's own #000004

    @property
    def limits(self) -> tuple[str, str]:
        """The two ends as numbers, with ≤ or ≥ where values go beyond."""
        below, above = self.clipped
        return "≤ " * below + format_number(self.low), "≥ " * above + format_number(self.high)

    @property
    def ends(self) -> tuple[str, str]:
        """What the two ends mean, and their `limits`."""
        (low, high), words = self.limits, self.quantity.ends
        return (f"{words[0]}  {low}", f"{high}  {words[1]}") if self.numbered else words

    def place(self, values: np.ndarray) -> np.ndarray:
        """Map values to 0 at `low` and 1 at `high`; NaN stays."""
        return ((values - self.low) / (self.high - self.low)).clip(0, 1)

    def rgba(self, values: np.ndarray) -> np.ndarray:
        """Return (..., 4) heat colours from 0 to 1. NaN and signed values near 0 are clear."""
        place = np.nan_to_num(self.place(values))
        stops = np.array([ImageColor.getrgb(colour) for colour in self.colours]) / 255
        rgb = [np.interp(place, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
        alpha = np.isfinite(values).astype(float)
        if self.quantity.shape == "signed":
            alpha *= np.minimum(1, 0.1 + 3 * np.abs(place - 0.5))
        return np.stack([*rgb, alpha], axis=-1)


def _top(bags: Sequence[np.ndarray]) -> float:
    ordered = np.sort(np.concatenate(bags))
    highest = ordered[-1 - _OUTLIERS] if len(ordered) > 10 * _OUTLIERS else ordered[-1]
    usual = np.quantile([bag.max() for bag in bags], _PEAK_QUANTILE)
    return float(np.clip(usual, highest / _MOST_CLIPPED, highest))


def format_number(value: float) -> str:
    """Write a value with three significant digits, and thousands in full."""
    return (f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}").replace("-", "−")


_scales: WeakKeyDictionary[Run, dict[str, Scale]] = WeakKeyDictionary()


def scale_of(run: Run, quantity: str, *others: Run) -> Scale:
    """Return the scale that every page and export uses for a run, from a sample of its bags.

    With `others`, return one scale, and so one cut-off, for all of the runs.
    """
    known = _scales.setdefault(run, {})
    if quantity not in known:
        values = run.values(quantity, _sample(run, run.bags_with(quantity)))
        known[quantity] = Scale.of(run.quantity(quantity), values)
    scales = [known[quantity], *(scale_of(other, quantity) for other in others)]
    varied = [scale for scale in scales if not scale.flat] or scales
    low, high = min(scale.low for scale in varied), max(scale.high for scale in varied)
    below, above = map(any, zip(*(scale.clipped for scale in scales), strict=True))
    return replace(varied[0], low=low, high=high, clipped=(below, above))


def difference(before: Run, after: Run, quantity: str, bags: Iterable[int]) -> list[np.ndarray]:
    """Return, per bag, the (n_i, K) change from `before` to `after`.

    Weights are compared as shares, in multiples of the class's mean weight, so weights that all
    grow together do not change. An order gives 1 where an instance joined it, and -1 where it left.
    """
    if not np.array_equal(before.data.sizes, after.data.sizes):
        raise DataError("The two runs are on different bags, so their maps have no difference.")
    bags = list(bags)
    pairs = zip(
        comparable_values(before, quantity, bags),
        comparable_values(after, quantity, bags),
        strict=True,
    )
    return [new - old for old, new in pairs]


def difference_scale(before: Run, after: Run, quantity: str) -> Scale:
    """Return the scale of `difference`. A change that is slight beside the values stays faint."""
    about = after.quantity(quantity)
    title, ends = f"Change in {about.title.lower()}", ("less", "more")
    if about.shape == "order":
        ends = ("no longer chosen", "newly chosen")
    elif about.shape == "weight":
        title = f"Change in share (an average {after.noun} has 1)"
    change = replace(about, name="difference", title=title, shape="signed", ends=ends)
    bags = _sample(after, after.bags_with(quantity))
    values = difference(before, after, quantity, bags)
    scale = Scale.of(change, values)
    whole = Scale.of(about, comparable_values(after, quantity, bags))
    least = _LEAST_CHANGE * (whole.high - whole.low)
    if about.shape == "order" or scale.flat or scale.high >= least:
        return scale
    return Scale(change, -least, least).showing(np.concatenate(values))


def _sample(run: Run, bags: np.ndarray) -> list[int]:
    """Choose bags of every class, as many as are quick to explain."""
    mixed = run.data.mixed(np.random.default_rng(0).permutation(bags))
    count = np.cumsum(run.data.sizes[mixed]).searchsorted(_INSTANCES)
    return mixed[: np.clip(count, 4, _BAGS)]
