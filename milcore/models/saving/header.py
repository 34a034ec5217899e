"""What model.json holds. Fields with a default are those that earlier formats may lack."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveFloat

from milcore.data.marks import Kind
from milcore.models.codec import Part

FORMAT, VERSION = "milcore-model", 3

Label = str | bool | int | float


class MethodState(BaseModel):
    """The fields beside `method` are those of that method's codec."""

    model_config = ConfigDict(extra="allow")
    method: str


class EstimatorHeader(Part):
    """`classes` holds labels that are Python objects. Others are an array, to keep their type."""

    parameters: dict[str, Label | None]
    classes: list[Label] | None
    multilabel: bool
    clip: PositiveFloat | None
    precision: Literal["float32", "float64"]
    state: MethodState
    sharpness: PositiveFloat | None = None
    may_give_none: bool = False


class NamesHeader(Part):
    classes: list[str]
    features: list[str]
    recipe: dict[str, JsonValue]


class DataHeader(Part):
    """What the members `data/bags.*` and `data/labels.*` leave out."""

    name: str
    pictures: Literal["regions", "tiles", "sheets"] | None
    seconds: Annotated[float, Field(ge=0)]
    marks: list[tuple[str, int, Kind, str | None]] = Field(default_factory=list)
    credits: list[str | None] | None = None


class EarlyDataHeader(DataHeader):
    """`DataHeader` in formats 1 and 2."""

    notes: list[str]
    bag_ids: Annotated[list[str], Field(min_length=1)]
    instance_names: list[list[str]] | None
    groups: list[Label] | None
    folds: list[Label] | None


class Header(Part):
    format: str = FORMAT
    version: int = VERSION
    estimator: EstimatorHeader
    names: NamesHeader | None = None
    data: DataHeader | None = None


class EarlyHeader(Header):
    """`Header` in formats 1 and 2."""

    data: EarlyDataHeader | None = None
