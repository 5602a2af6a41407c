"""What a call does with the columns of a source, which decides those to convert and their types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..calls import STORED, Call, names

#: The arguments that are only grouped by.
_CODES = ("grade", "grade_before", "grade_after", "cluster", "period")
#: The helpers that add columns to the source's own.
_ADDING = ("predictions", "woe_transform", "points")


@dataclass(frozen=True)
class Uses:
    caller: str
    #: Every name and expression that the call has for this source.
    texts: Sequence[str] = ()
    #: Those that are scored, weighed, binned or fitted, rather than grouped by.
    values: Sequence[str] = ()
    #: Those that are binned or fitted, and so may be categories.
    features: Sequence[str] = ()
    #: Those that the caller said are categories.
    categorical: Sequence[str] = ()
    #: Whether every column is read; and whether each that `texts` does not mention is then a feature.
    everything: bool = False
    others_are_features: bool = False
    #: Whether the features get slopes, unless they are categories.
    fits: bool = False
    #: The features that meet a stored model or binning, which says what they are; and whether there is a reference.
    matched: Sequence[str] = ()
    compared: bool = False

    def mentions(self, column: str) -> bool:
        """Whether the column may be in one of the texts. To say so wrongly costs only time."""
        return any(
            spelling.lower() in text.lower() and re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", text, re.I)
            for spelling in {column, column.replace('"', '""')}
            for text in self.texts
        )

    def reads(self, column: str) -> bool:
        return self.everything or self.mentions(column)

    def as_feature(self, column: str) -> bool:
        return among(column, self.features) or (self.others_are_features and not self.mentions(column))

    def as_value(self, column: str) -> bool:
        return among(column, self.values) or self.as_feature(column)


def among(column: str, texts: Sequence[str]) -> bool:
    return column.lower() in map(str.lower, texts)


def uses_of(call: Call, table: str) -> Uses:
    """The call's uses of one of its tables."""
    if table == "model":
        return Uses(call.macro, ["term", "estimate", *call.groups], ["estimate"], everything=True)
    if table in STORED:
        return Uses(call.macro, everything=True)
    ignored = {"reference_tbl": "weight"}.get(table, "reference_weight")
    texts = {name: value for name, value in call.expressions.items() if isinstance(value, str) and name != ignored}
    listed = names(call.options.get("features")) + names(call.options.get("candidates"))
    scores = names(call.options.get("scores"))
    screens_all = "features" in call.options and call.options["features"] is None
    applying = call.name in _ADDING or "binning" in call.tables
    only_judges = call.name == "report" and (bool(scores) or "label" not in texts)
    return Uses(
        call.macro,
        [*texts.values(), *listed, *scores, *call.groups],
        [text for name, text in texts.items() if name not in _CODES] + listed + scores,
        listed + names(texts.get("x")),
        names(call.options.get("categorical")),
        screens_all or call.name in _ADDING or any("columns(" in text.lower() for text in texts.values()),
        screens_all,
        "categorical" in call.options and not applying and not only_judges,
        listed if applying else names(call.options.get("binned")),
        "reference_tbl" in call.tables,
    )
