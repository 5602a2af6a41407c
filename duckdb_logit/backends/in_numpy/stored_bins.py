"""Counts a table's rows in the bins of a stored binning. A value finds its slot as in `sql/1_entry_slots.sql`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from ... import arrow, steps, summaries
from ...calls import Call
from ...quoting import identifier
from ...search.edges import twin
from ...steps import Step
from .. import Unsuited
from .counting import Places, Placing, counted
from .fetching import TEXT
from .packing import packed, screened_groups
from .reading import Column

type Row = Mapping[str, Any]

# With more levels than this in a piece, a join finds their slots sooner.
_MOST_LEVELS = 5000


def _missing(bins: Sequence[Row]) -> int:
    return next((row["slot"] for row in bins if row["bin"] == 0), 1)


def _of_numbers(bins: Sequence[Row]) -> Places:
    """The bins are in the order of their slots."""
    edges = [row["upper"] for row in bins if row["upper"] is not None]
    points: dict[float, int] = {}
    for row in sorted((row for row in bins if row["lower"] is not None), key=lambda row: row["bin"]):
        lower, near = row["lower"], twin(row["lower"])
        for point in [lower, near] if row["bin"] < 0 else [near] * (near < lower):
            points.setdefault(point, row["slot"])
    slots = np.array([*range(2, len(edges) + 3), _missing(bins), *points.values()])
    return Places(slots, np.zeros(len(slots)), np.array(edges, float), list(points))


def _of_levels(bins: Sequence[Row], is_text: bool, unseen: defaultdict[str, int]) -> Placing:
    """A level that no bin lists has its number among the `unseen` as its code."""
    known = {level: row["slot"] for row in bins for level in row["levels"] or []}
    by_spelling = is_text and not known.keys() <= {"true", "false"}

    def places(texts: list[str]) -> Places:
        # Any other type may match a level that is spelled another way, and so may text that stands for a boolean.
        if len(texts) > _MOST_LEVELS or not (by_spelling or known.keys() >= {*texts}):
            raise Unsuited
        codes = [0 if text in known else unseen[text] for text in texts]
        return Places(np.array([*(known.get(text, 1) for text in texts), _missing(bins)]), np.array([*codes, 0]))

    return places


def summaries_of(call: Call, bins: Step, features: Sequence[str]) -> tuple[Step, Step]:
    """The screened groups, and the counts in the bins."""
    bins, by_place, unseen = steps.kept(bins), defaultdict(list), defaultdict[str, int](count(1).__next__)
    listed = steps.records(bins, ["place", "slot", "feature", "bin", "lower", "upper", "levels"])
    for row in sorted(listed, key=lambda row: row["slot"]):
        by_place[row["place"]].append(row)
    if len(by_place) != len(features):
        raise Unsuited
    columns, placings = list[Column](), list[Placing]()
    for place, name in enumerate(features, 1):
        sql, is_text = identifier(name), bool(TEXT.fullmatch(call.source.types[name]))
        if any(row["levels"] is not None for row in by_place[place]):
            columns.append(Column(sql if is_text else f"decode(_logit_as_level({sql}, true))", "code", kept=True))
            placings.append(_of_levels(by_place[place], is_text, unseen))
        else:
            columns.append(Column(sql, "number", kept=True))
            placings.append(_of_numbers(by_place[place]))

    rows, cells, n_excluded = counted(call, columns, placings)
    event, texts = cells["event"] > 0, {code: text for text, code in unseen.items()}
    sums = {"part": cells["group"], "slot": cells["score"], "place": cells["place"], "fractional": cells["fractional"]}
    for side, belongs in [("event", event), ("non_event", ~event)]:
        sums |= {f"{side}s": cells["weight"] * belongs, f"{side}_rows": cells["n_rows"] * belongs}
    sums["event_squares"] = cells["squares"] * event
    levels = arrow.texts([texts.get(code, "") for code in range(int(cells["code"].max(initial=0)) + 1)])
    sums["level"] = levels.take(arrow.numbers(np.where(cells["code"], cells["code"], np.nan), pa.int32()))
    groups = screened_groups(rows, cells | {"events": sums["events"]}, n_excluded, len(features))
    return groups, steps.macro("_logit_summed_bins", packed(rows, summaries.SLOT_SUMS, sums), groups, bins)
