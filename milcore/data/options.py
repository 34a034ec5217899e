"""The options of `load_dataset`: one model gives the keywords, flags, form and recipe."""

import os
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from milcore.data.files.sources import InputFiles, Upload, as_source, source_name
from milcore.errors import DataError, Remedy

Role = Literal[
    "feature", "bag", "label", "group", "fold", "instance", "instance label", "x", "y", "text",
    "time", "ignore",
]  # fmt: skip
ROLES: tuple[str, ...] = get_args(Role)
Kind = Literal["choice", "flag", "integer", "number", "text", "file", "roles"]
File = Annotated[Any, "file"]  # `InputFiles`, or None

_LONGEST_PATTERN = 255  # as long as a file's name may be
_KINDS: dict[Any, Kind] = {bool: "flag", int: "integer", float: "number", str: "text"}


def option(
    default: Any,
    title: str,
    help: str,
    *,
    recipe: bool = False,
    form: bool = True,
    titles: Mapping[str, str] | None = None,
    **bounds: Any,
) -> Any:
    """Return a field of `Options`.

    Args:
        recipe: Whether new files must be read with the same value to get the same features.
        form: Whether the option has a flag and a control.
        titles: What to call each value of a `Literal`.
        bounds: pydantic's `ge`, `gt` and `le`.
    """
    extra: dict[str, Any] = {"recipe": recipe, "form": form, "titles": dict(titles or {})}
    return Field(default, title=title, description=help, json_schema_extra=extra, **bounds)


class Options(BaseModel):
    """What applies to every kind of data. Each reader adds its own."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    labels: File = option(
        None, "Label tables", "One or more tables that give each bag's label, group or split."
    )
    columns: dict[str, Role] = option(
        {}, "Roles of columns", "The role of any column, in the data or in a label table."
    )
    pattern: str | None = option(
        None,
        "Pattern",
        "Names the parts of each path or id with {label}, {group}, {fold} and {bag}; * matches "
        "the rest. {label}/{bag}/* reads a folder of pictures as one bag.",
        max_length=_LONGEST_PATTERN,
    )
    bag_pattern: str | None = option(
        None,
        "Pattern of new bags",
        "What remains of a pattern with {bag} for files that have no class folders.",
        recipe=True,
        form=False,
        max_length=2 * _LONGEST_PATTERN,
    )
    missing: Literal["refuse", "drop", "fill"] = option(
        "refuse",
        "Missing values",
        "Refuse missing values, drop their instances, or fill them with the feature's median. "
        "Unless refused, bags without a label are left out of training.",
        titles={"refuse": "Refuse", "drop": "Drop", "fill": "Fill"},
    )
    encoding: str | None = option(
        None, "Text encoding", "Such as gbk or cp1252, if text or names in a ZIP look wrong."
    )
    feature_names: list[str] | None = option(
        None, "Features", "The features to take, in this order.", recipe=True, form=False
    )
    medians: list[float] | None = option(
        None, "Medians", 'What missing="fill" fills each feature with.', recipe=True, form=False
    )
    training: bool = option(
        True, "For training", "False for bags that are only to be predicted.", form=False
    )
    trusted: bool = option(
        True, "Trusted", "False for untrusted files, which may not be .pt files.", form=False
    )

    @field_validator("feature_names", "medians", mode="before")
    @classmethod
    def _listed(cls, values: Any) -> Any:
        return values.tolist() if hasattr(values, "tolist") else values

    @field_validator("labels", mode="before")
    @classmethod
    def _saved(cls, tables: Any) -> Any:
        return list(map(as_source, tables)) if isinstance(tables, list) else as_source(tables)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Validate the options among `given`. None stands for the default."""
        try:
            return cls(**{k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise DataError(
                f"{name} cannot be {repr(first['input'])[:80]}. {first['msg']}.", Remedy(name)
            ) from None

    @classmethod
    def recipe_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if _extra(field)["recipe"]]

    @property
    def recipe(self) -> dict[str, Any]:
        """The options that new files must share."""
        return self.model_dump(mode="json", include=set(self.recipe_names()), exclude_none=True)

    @property
    def given(self) -> dict[str, Any]:
        """The options that were set and that bear on the result, as JSON, with files by name."""
        fields = {n: f for n, f in type(self).model_fields.items() if n in self.model_fields_set}
        files = [name for name, field in fields.items() if "file" in field.metadata]
        given = self.model_dump(mode="json", include=fields.keys() - {*files, "cache", "trusted"})
        given |= {name: source_name(getattr(self, name)) for name in files if name != "labels"}
        if names := [source_name(source) for source in self.label_sources]:
            given["labels"] = names if len(names) > 1 else names[0]
        return given

    @property
    def label_sources(self) -> list[InputFiles]:
        if isinstance(self.labels, str | os.PathLike | Upload):
            return [self.labels] if self.labels else []
        return list(self.labels or ())

    @property
    def for_new_bags(self) -> bool:
        """Whether a model or a recipe is applied to files that may lack its labels and columns."""
        return self.feature_names is not None or not self.training

    @property
    def gathering(self) -> str | None:
        """The pattern by which several files or ids make one bag, if there is one."""
        before, bag, after = (self.pattern or "").partition("{bag}")
        several = bag and "*" in before.rpartition("/")[2] + after.removesuffix(".*")
        return self.pattern if several else self.bag_pattern

    def columns_as(self, role: str) -> list[str]:
        """Return the columns that were given this role."""
        return [name for name, given in self.columns.items() if given == role]


class OptionControl(NamedTuple):
    """An option as a form or a command line offers it. `choices` maps each value to its title."""

    name: str
    title: str
    help: str
    kind: Kind
    default: Any
    choices: dict[Any, str]
    low: float | None
    high: float | None
    recipe: bool


def controls(model: type[Options]) -> list[OptionControl]:
    """List the options that a user may set: the reader's own, then those of all readers."""
    fields = sorted(model.model_fields.items(), key=lambda item: item[0] in Options.model_fields)
    return [_control(name, field) for name, field in fields if _extra(field)["form"]]


def _control(name: str, field: FieldInfo) -> OptionControl:
    extra, taken = _extra(field), field.annotation
    if get_origin(taken) in (Union, UnionType):
        taken = next(member for member in get_args(taken) if member is not NoneType)
    values = get_args(taken) if get_origin(taken) is Literal else ()
    kind: Kind = "choice" if values else "file" if "file" in field.metadata else "roles"

    def bound(*names: str) -> float | None:
        return next((getattr(m, n) for m in field.metadata for n in names if hasattr(m, n)), None)

    return OptionControl(
        name,
        field.title or name,
        field.description or "",
        _KINDS.get(taken, kind),
        field.default,
        {value: extra["titles"].get(value, str(value)) for value in values},
        bound("ge", "gt"),
        bound("le", "lt"),
        extra["recipe"],
    )


def _extra(field: FieldInfo) -> dict[str, Any]:
    assert isinstance(field.json_schema_extra, dict), "declare options with option()"
    return field.json_schema_extra
