"""The formats in which one file holds all the bags. To add one, add a module and a row below.

UCI and dense MILL files are tables without a header, and `milcore.data.tables` reads them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from milcore.data.files.sources import SourceFile


class Format(NamedTuple):
    """A format, whose `module` here has `read(entry: SourceFile, request: Request) -> Dataset`.

    A file has it if it ends in `suffix` or, failing that, if its text matches `signature`.
    """

    name: str
    module: str
    suffix: str = ""
    signature: str = ""


class ReadRequest(NamedTuple):
    """What a format may need to know besides the file. Most can ignore it.

    Attributes:
        feature_names: Those of a trained model or of the training part, for a sparse file.
        label_list: MIML's XML file.
        needs_label: Whether the bags are for training, and no label table could label them.
    """

    feature_names: Sequence[str] | None
    label_list: SourceFile | None
    needs_label: bool


# The first line of data has instance:bag:label or instance,bag,label, and then only index:value.
_SPARSE = (
    r"(?i)\A(\s*[#%].*\n)*+\s*+([^\s:,]+:[^\s:,]+:[^\s:,]+\s|([^,\n]*,){3}) *\d+:[-+.\de]+([,\s]|$)"
    r"(?!.*[,\s][-+.\d]+([,\s]|$))"
)
FORMATS = (
    Format("ARFF", "arff", ".arff", signature=r"(?im)^\s*@attribute\s"),
    Format("MATLAB", "variables", ".mat"),
    Format("NPZ", "variables", ".npz"),
    Format("sparse text", "sparse", signature=_SPARSE),
)
# Files that end in the last few may have a format with a signature, or be tables.
FORMAT_SUFFIXES = (
    *(each.suffix for each in FORMATS if each.suffix),
    *(".dat", ".data", ".svm", ".libsvm", ".train", ".test"),
)
