"""The names of columns that suggest each role."""

import re
from collections.abc import Iterable

_ID_ENDINGS = ("", "id", "ids", "name", "no", "number", "index", "idx")


def _words(text: str, endings: Iterable[str] = ("",)) -> list[str]:
    return [word + ending for word in text.split() for ending in endings]


# Names are compared as `key` spells them. Within a role, earlier names win.
NAMES = {
    "bag": _words(
        "bag bags slide wsi image img file photo molecule document passage video recording",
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
    "fold": _words("fold folds foldid cvfold kfold split"),
    "instance": _words(
        "instance inst patch tile region segment conformation sentence", _ID_ENDINGS
    ),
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
UNITS = _words("mouse rat animal individual person speaker specimen family litter cage", ("", "s"))
FEW = 3  # a column of so few values holds categories, such as a trial's arms, and not ids
WEAK_BAG_NAMES = ["id", *_words("sample", _ID_ENDINGS), "name"]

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
_LABEL_PREFIX = re.compile(r"(?:label|class|target)(?:[\W_]+(.+)|\d+)", re.IGNORECASE)


def key(name: str) -> str:
    """Return a column name without capitals, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def spaced(name: str) -> str:
    """Put spaces between the words of a name in camel case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def is_known(name: str) -> bool:
    """Tell whether the text is a usual name for a column that is not a feature."""
    return key(name) in _KNOWN


def is_id(name: str) -> bool:
    """Tell whether the name is that of a row index or of some id."""
    return bool(_INDEX.fullmatch(key(name)) or _ID_ENDING.search(name))


def is_descriptive(name: str) -> bool:
    """Tell whether a word of the name is one of a bag's circumstances, such as a site or a sex."""
    return bool(_DESCRIPTIVE.search(spaced(name)))


def label_likelihood(name: str) -> int:
    """Rank a column's name as that of the outcome, to order a question's answers."""
    return bool(_OUTCOME_WORD.search(name)) - is_descriptive(name)


def has_label_prefix(name: str) -> bool:
    return bool(_LABEL_PREFIX.fullmatch(name))


def class_names_of(columns: list[str]) -> list[str]:
    """Return the classes that 0/1 columns stand for: `label_sea` is the class `sea`."""
    matches = [_LABEL_PREFIX.fullmatch(column) for column in columns]
    names = [match[1] for match in matches if match and match[1]]
    return names if len(set(names)) == len(columns) else columns


def matching(columns: Iterable[str], wanted: list[str]) -> list[str]:
    """Return the columns that have one of the wanted names, best first."""
    found = [column for column in columns if key(column) in wanted]
    return sorted(found, key=lambda column: wanted.index(key(column)))
