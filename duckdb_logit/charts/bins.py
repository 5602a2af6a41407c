"""Charts of bins, as bars."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..errors import LogitError
from ..labels import short
from .drawing import (
    COLOURS,
    Result,
    Row,
    canvas,
    legend_above,
    numbers,
    one_group,
    plain,
)

_MOST_BARS = 24


def _largest(rows: list[Row], size: str) -> list[Row]:
    """Of very many bins, those with the most `size`, in their order."""
    return [rows[i] for i in sorted(sorted(range(len(rows)), key=lambda i: -(rows[i][size] or 0))[:_MOST_BARS])]


def _bars(ax: Axes | None, rows: list[Row], x: str, columns: Sequence[str], size: str) -> tuple[Figure, Axes]:
    """A bar for each column of the largest bins."""
    note = f" (the largest {_MOST_BARS} of {len(rows)} bins)" if len(rows) > _MOST_BARS else ""
    rows = _largest(rows, size)
    figure, axes = canvas(ax, x + note, "", height=max(1.8, 0.9 + 0.24 * len(rows)))
    height = 0.8 / len(columns)
    for place, column in enumerate(columns):
        axes.barh([i - 0.4 + height * (place + 0.5) for i in range(len(rows))], numbers(rows, column), height)
    axes.set_yticks(range(len(rows)), [plain(short(row["bin_label"])) for row in rows])
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    return figure, axes


def woe(result: Result, *, ax: Axes | None = None) -> Figure:
    """Weight of evidence by bin, from `dl.woe`."""
    figure, axes = _bars(ax, one_group(result, "bin"), "Weight of evidence", ["woe"], "n")
    axes.axvline(0, color="black", linewidth=0.8)
    for bar in axes.containers[-1]:
        bar.set_color(COLOURS[int(bar.get_width() > 0)])
    return figure


def binning(result: Result, feature: str | None = None, *, ax: Axes | None = None) -> Figure:
    """One feature's rows and event rate by bin, from `dl.binning`, `dl.recount` or a scorecard."""
    rows = [row for row in one_group(result, "feature") if feature is None or row["feature"] == feature]
    if len({row["feature"] for row in rows}) != 1:
        raise LogitError("charts: this chart shows one feature of the binning. Name it with feature=.")
    kept = _largest(rows, "n")
    figure, axes = _bars(ax, rows, "Rows, as bars", ["n"], "n")
    for bar in axes.containers[-1]:
        bar.set_color("#b9cfe0")
    rates = axes.twiny()
    for is_line in (True, False):
        places = [place for place, row in enumerate(kept) if (row["bin"] > 0) == is_line]
        values = numbers([kept[place] for place in places], "event_rate")
        rates.plot(values, places, color=COLOURS[1], marker="o", markersize=4, linestyle="-" if is_line else "")
    rates.set_xlabel("Event rate, as dots", color=COLOURS[1])
    rates.set_xlim(0, 1.1 * max((row["event_rate"] or 0 for row in rows), default=0) or 1)
    rates.tick_params(labelsize=9)
    rates.locator_params(axis="x", nbins=5)
    rates.spines["right"].set_visible(False)
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    if ax is None:
        figure.set_figheight(figure.get_figheight() + 0.6)
    return figure


def drift(result: Result, *, ax: Axes | None = None) -> Figure:
    """The share of the reference and current rows in each bin, from `dl.psi_bins`."""
    figure, axes = _bars(ax, one_group(result, "bin"), "Share of rows", ["reference_share", "current_share"], "psi")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_above(axes, axes.containers[-2:], ["Reference", "Current"])
    return figure
