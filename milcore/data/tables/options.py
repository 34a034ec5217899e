"""The options of tables."""

from typing import Literal

from milcore.data.options import option
from milcore.data.text import TextOptions


class TableOptions(TextOptions):
    header: bool | None = option(
        None,
        "The first row names the columns",
        "Whether the first row names the columns. By default, judged by its content.",
        recipe=True,
    )
    decimal: Literal[".", ","] | None = option(
        None,
        "Decimal mark",
        "How to read 1,200 and 1.200 where no other number shows it.",
        recipe=True,
        titles={".": "Point", ",": "Comma"},
    )
