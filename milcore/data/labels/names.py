"""What names mean by convention: the roles of columns, and the parts of a split."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from milcore.data.labels.classes import FLAGS, encode_labels

_ID_ENDINGS = ("", "id", "ids", "name", "no", "number", "index", "idx")
_PARTS = (
    r"(?P<train>train(?:ing)?(?:[_ -]?val)?|(?<=\d)tra|训练|訓練)"
    r"|(?P<val>val|valid|validation|validate|dev|验证|驗證)"
    r"|(?P<test>test|testing|h[eo]ld[_ -]?out|(?<=\d)tst|测试|測試)"  # KEEL writes 1tra and 1tst
)
_PART_NAME = re.compile(rf"(?:{_PARTS})(?:[_ -]?(?:set|data|images|split|集))?", re.IGNORECASE)
_WORD = re.compile(rf"(?<![a-z])(?:{_PARTS})(?:set|data|list)?(?![a-z])", re.IGNORECASE)
_FLAG_NAME = re.compile(rf"(?:is|in|for)[_ .-]?(?:{_PARTS})(?:[_ -]?set)?", re.IGNORECASE)
FOLD_NAME = re.compile(r"fold[\W_]?(\d+)", re.IGNORECASE)
MOST_FOLDS = 100  # a column with more values holds ids. A judgement
_SPLIT_COLUMNS = ("split", "set", "subset", "partition", "usage")
PARTS = ("train", "val", "test")


def _words(text: str, endings: Iterable[str] = ("",)) -> list[str]:
    return [word + ending for word in text.split() for ending in endings]


# Names are compared as `name_key` spells them. Within a role, earlier names win.
NAMES = {
    "bag": _words(
        "bag bags slide wsi image img file photo molecule document doc passage video recording",
        _ID_ENDINGS,
    )
    + _words("slide wsi image img", ("file", "filename", "path"))
    + _words("path filepath"),
    "label": _words(
        "label labels baglabel baglabels class classes bagclass classlabel classname labelname "
        "target targets diagnosis category outcome tags labelid classid"
    ),
    "group": _words("group groups patient case subject participant donor", _ID_ENDINGS)
    + _words("bcrpatientbarcode patientbarcode casebarcode casesubmitterid submitterid"),
    "fold": _words("fold", ("", "s", "id", "no", "number"))
    + _words("cvfold kfold stratfold split"),
    "instance": _words("instance inst patch tile region segment conformation sentence", _ID_ENDINGS)
    + _words("objectnumber objectid"),
    "instance label": _words(
        "instancelabel instancelabels instlabel instanceclass patchlabel tilelabel regionlabel "
        "witness iswitness"
    ),
    "x": _words("x coordx xcoord coordsx posx xpos tilex patchx"),
    "y": _words("y coordy ycoord coordsy posy ypos tiley patchy"),
    "text": _words("text sentence sentencetext"),
    "time": _words("time", ("", "stamp", "s", "sec", "seconds", "ms", "h"))
    + _words("datetime date"),
}
# Groups only if their values fit, since these may also name a class or a count.
UNITS = _words("mouse rat animal individual person speaker specimen family litter cage", ("", "s"))
FEW = 3  # up to so many values are categories, such as a trial's arms, and no ids. A judgement
WEAK_BAG_NAMES = ["id", *_words("sample", _ID_ENDINGS), "name"]  # of bags, or else of instances

_KNOWN = {name for names in (*NAMES.values(), WEAK_BAG_NAMES) for name in names}
_INDEX = re.compile(
    r"(unnamed|indexlevel)\d*|level\d+|index|idx|row(id|no|number|index|names?)?|uu?id"
)
_ID_ENDING = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")
_DESCRIPTIVE = re.compile(
    r"(?i)(?<![a-z])(site|cent(re|er)|hospital|institution|cohort|dataset|source|provider|scanner"
    r"|stain|sex|gender|race|(is)?(fe)?male|m/f|age|author|photographer|licen[cs]e|credits?|camera"
    r"|url|notes?|comments?)(?![a-z])"
)
_OUTCOME_WORD = re.compile("label|class|target|outcome|diagnos|grade|status|response", re.I)
LABEL_PREFIX = re.compile(r"(?:label|class|target)(?:[\W_]+(.+)|\d+)", re.IGNORECASE)


def name_key(name: str) -> str:
    """Return a column name without capitals, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def split_camel_case(name: str) -> str:
    """Put spaces between the words of a name in camel case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def is_conventional_name(name: str) -> bool:
    """Tell whether the text is a usual name for a column that is not a feature."""
    return name_key(name) in _KNOWN


def is_id(name: str) -> bool:
    """Tell whether the name is that of a row index or of some id."""
    return bool(_INDEX.fullmatch(name_key(name)) or _ID_ENDING.search(name))


def is_descriptive(name: str) -> bool:
    """Tell whether a word of the name is one of a bag's circumstances, such as a site or a sex."""
    return bool(_DESCRIPTIVE.search(split_camel_case(name)))


def label_likelihood(name: str) -> int:
    """Rank a column's name as that of the outcome, to order a question's answers."""
    return bool(_OUTCOME_WORD.search(name)) - is_descriptive(name)


def class_names_of(columns: list[str]) -> list[str]:
    """Return the classes that 0/1 columns stand for: `label_sea` is the class `sea`."""
    names = [match[1] for column in columns if (match := LABEL_PREFIX.fullmatch(column))]
    return names if len(set(names) - {None}) == len(columns) else columns


def columns_named(columns: Iterable[str], wanted: list[str]) -> list[str]:
    """Return the columns that have one of the wanted names, best first."""
    found = [column for column in columns if name_key(column) in wanted]
    return sorted(found, key=lambda column: wanted.index(name_key(column)))


def part_named(text: str) -> str:
    """Return the one of `PARTS` that the text is a name of, or nothing."""
    match = _PART_NAME.fullmatch(text)
    return (match.lastgroup or "") if match else ""


def part_within(text: str) -> str:
    """Return the part that a word of the text names, as in `cells_80train`, if only one is."""
    found = {match.lastgroup or "" for match in _WORD.finditer(split_camel_case(text))}
    return found.pop() if len(found) == 1 else ""


def without_part(text: str) -> str:
    """Return a name without its word for a part, and without numbers."""
    return _WORD.sub("", split_camel_case(text)).strip("_-. 0123456789")


def part_of_file(path: PurePosixPath) -> str:
    """Return the part that a file's name, or else one of its folders, names."""
    folders = filter(None, map(part_named, reversed(path.parts[:-1])))
    return part_within(path.name) or next(folders, "")


def is_split(name: str, values: Collection[str]) -> bool:
    """Tell whether a column gives a split's parts: in words, or as 0/1 if named like is_test."""
    texts = set(values) - {""}
    if name_key(name) in NAMES["label"] or len(texts) > MOST_FOLDS:
        return False
    if _FLAG_NAME.fullmatch(name) or (part_named(name) and name_key(name) not in ("test", "valid")):
        return len(texts) == 2 and all(text.lower() in FLAGS for text in texts)
    if "train" in (parts := set(map(part_within, texts))):
        return len(texts) < 7 and len(parts - {""}) > 1  # a few parts, and no ids such as train_17
    # Only the test part is named. The rest is blank, numbered, or anything if the column says so.
    rest = {text for text in set(values) if not part_named(text)}
    plain = name_key(name) in _SPLIT_COLUMNS or all(text.isdecimal() for text in rest - {""})
    return "test" in map(part_named, texts) and len(set(values)) > 1 and plain


def folds_of(name: str, texts: Sequence[str]) -> np.ndarray:
    """Return `Dataset.folds` from a column: whole numbers if they all are, and otherwise text."""
    flagged = part_within(name)
    if flagged and len(set(texts)) <= 2 and all(text.lower() in FLAGS for text in texts):
        other = "test" if flagged == "train" else "train"
        return np.array([flagged if FLAGS[text.lower()] else other for text in texts])
    if set(map(part_within, set(texts) - {""})) == {"test"}:
        texts = [text or "train" for text in texts]
    return encode_labels(texts, lists=False)[0]


def given_test_bags(folds: np.ndarray | None) -> np.ndarray | None:
    """Return (N,) booleans if `folds` names parts such as train and test, or else None.

    Validation bags are the test bags only if no bag is marked as test.
    """
    if folds is None:
        return None
    names, codes = np.unique(np.asarray(folds).astype(str), return_inverse=True)
    parts = np.array([part_within(name) for name in names])[codes]
    for part in ("test", "val"):
        if (held_out := parts == part).any() and not held_out.all():
            return held_out
    return None
