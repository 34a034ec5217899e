"""A fitted estimator as header fields and arrays, and back. A codec adds its method's part."""

from dataclasses import asdict
from typing import Any

import numpy as np

from milcore.errors import DataError
from milcore.models.base import BagClassifier
from milcore.models.codec import Archive, Codec, ZipMembers, require
from milcore.models.marks import MarkEffects
from milcore.models.registry import CODECS
from milcore.models.saving import header
from milcore.models.scaling import BagScaler, steps

_LABEL_KINDS = "biufUSMm"


def codec_of(model: object) -> Codec:
    for codec in CODECS.values():
        if isinstance(model, codec.estimator):
            return codec
    known = ", ".join(codec.estimator.__name__ for codec in CODECS.values())
    raise DataError(
        f"A {type(model).__name__} cannot be saved, only these can: {known}. After tuning, save "
        "the best_estimator_."
    )


def write_estimator(model: BagClassifier, members: ZipMembers) -> header.EstimatorHeader:
    """Add the model's arrays to `members`, and return its fields for `model.json`."""
    codec = codec_of(model)
    scaler, classes = model.scaler_, None
    assert isinstance(scaler, BagScaler)
    arrays = {name: v for step in scaler.steps_.values() for name, v in asdict(step).items()}
    clip = arrays.pop("clip", None)
    arrays |= {"extent": scaler.feature_range, "folds": scaler.folds_}
    members |= {f"space/{name}": array for name, array in arrays.items() if array is not None}
    members["intercepts"] = model.intercepts_
    if model.map_levels_ is not None:
        members["maps/levels"] = model.map_levels_
    if hasattr(model, "feature_names_in_"):
        members["feature_names"] = model.feature_names_in_.astype(str)
    if (effects := model.mark_effects_) is not None:
        for name in ("weights", "offsets", "centres", "radii"):
            members[f"marks/{name}"] = getattr(effects, name)
        members["marks/ceilings"] = np.broadcast_to(effects.ceilings, len(model.classes_))
    if model.classes_.dtype.kind in _LABEL_KINDS:
        members["classes"] = model.classes_
    else:
        classes = [_plain(label) for label in model.classes_.tolist()]
        if classes != model.classes_.tolist():
            raise DataError("Only labels that are text or numbers can be saved. Convert them.")
    return header.EstimatorHeader(
        parameters={name: _plain(value) for name, value in model.get_params().items()},
        classes=classes,
        multilabel=model.multilabel_,
        clip=clip,
        precision=scaler.dtype,  # type: ignore[arg-type]
        state=header.MethodState(method=codec.name, **codec.write(model, members).model_dump()),
        sharpness=model.sharpness_,
        may_give_none=model.may_give_none_,
    )


def read_estimator(fields: header.EstimatorHeader, archive: Archive) -> Any:
    """Rebuild a fitted model, and check every array against the others."""
    require(fields.state.method in CODECS, "its method is unknown")
    codec = CODECS[fields.state.method]
    model = codec.estimator(**fields.parameters)
    model._check_parameters()
    if fields.classes is None:
        model.classes_ = archive.array("classes", _LABEL_KINDS, None)
    else:
        model.classes_ = np.array(fields.classes, dtype=object)
    require(len(set(model.classes_.tolist())) == len(model.classes_) > 1, "its classes are amiss")
    model.scaler_ = scaler = _read_scaler(fields, archive)
    model.multilabel_, model.n_features_in_ = fields.multilabel, len(scaler.kept)
    model.training_scores_, model.may_give_none_ = None, fields.multilabel and fields.may_give_none
    model.mark_effects_ = _read_mark_effects(archive, scaler.n_coordinates, len(model.classes_))
    model.sharpness_ = fields.sharpness or model._assumed_sharpness()
    model.intercepts_ = np.zeros(len(model.classes_))  # formats 1 and 2 have none
    if "intercepts.npy" in archive:
        model.intercepts_ = archive.numbers("intercepts", len(model.classes_))
    if "maps/levels.npy" in archive:
        model.map_levels_ = archive.array("maps/levels", "f", 3, len(model.classes_))
    if "feature_names.npy" in archive:
        names = archive.array("feature_names", "U", model.n_features_in_)
        model.feature_names_in_ = names.astype(object)
    codec.read(model, codec.state.model_validate(fields.state.model_extra), archive)
    return model


def _read_scaler(fields: header.EstimatorHeader, archive: Archive) -> BagScaler:
    """Rebuild the scaler's steps. The format calls its folder `space/`."""

    def has(name: str) -> bool:
        return f"space/{name}.npy" in archive

    def optional(name: str, *shape: int | None) -> np.ndarray | None:
        return archive.numbers(f"space/{name}", *shape) if has(name) else None

    scaler = BagScaler(bool(fields.parameters.get("standardize", True)))
    kept = archive.array("space/kept", "b", None)
    q = int(kept.sum())
    scaler.dtype, scaler.feature_range = fields.precision, optional("extent", 2, len(kept))
    scaler.steps_ = {"drop constant": steps.DropConstant(kept)}
    scaler.folds_ = None
    if has("codes"):
        scaler.steps_["mark missing"] = steps.MarkMissing(archive.array("space/codes", "f", 2, q))
    if (offset := optional("offset", q)) is not None:
        scaler.steps_["logarithm"] = steps.Logarithm(offset)
    centre, spread = (archive.numbers(f"space/{name}", q) for name in ("centre", "spread"))
    require(q and (spread > 0).all(), "its scaling is unusable")
    trimmed = archive.array("space/trimmed", "b", q) if has("trimmed") else None
    scaler.steps_["standardize"] = steps.Standardize(centre, spread, trimmed)
    if fields.clip is not None:
        gains, pooling, limits = optional("gains", 2 * q), optional("pooling", 2 * q, None), None
        sums = 0 if pooling is None else pooling.shape[1]
        if gains is not None or pooling is not None:
            limits = archive.numbers("space/limits", 2 * q + sums)
        if (without := optional("fold_pooling", None, 2 * q, sums)) is not None:
            scaler.folds_ = archive.integers("space/folds", range(len(without)), None)
            require(len(scaler.folds_), "its scaling is unusable")
        scaler.steps_["clip"] = steps.Clip(fields.clip, gains, pooling, limits, without)
    if (axes := optional("components", q, None)) is not None:
        require(0 < axes.shape[1] <= q, "its scaling is unusable")
        shrinkage, scores = (
            optional("shrinkage", axes.shape[1]),
            optional("fitted_scores", None, None),
        )
        usable = scores is None or (scores.size and scores.shape[1] <= axes.shape[1])
        require(usable, "its scaling is unusable")
        scaler.steps_["project"] = steps.Project(axes, shrinkage, scores)
    return scaler


def _read_mark_effects(archive: Archive, r: int, n_classes: int) -> MarkEffects | None:
    if "marks/radii.npy" not in archive:
        return None
    radii = archive.numbers("marks/radii", None)
    weights = archive.numbers("marks/weights", r, n_classes)
    offsets = archive.numbers("marks/offsets", n_classes)
    centres = archive.numbers("marks/centres", len(radii), r)
    if "marks/ceilings.npy" not in archive:
        return MarkEffects(weights, offsets, centres, radii)
    ceilings = archive.array("marks/ceilings", "f", n_classes)
    require((ceilings >= 0).all(), "its marks are amiss")
    return MarkEffects(weights, offsets, centres, radii, ceilings)


def _plain(value: Any) -> Any:
    """Convert to a JSON value. Other types become text, by which a class is known too."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else str(value)
