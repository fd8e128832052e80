"""A plot as a matplotlib figure. It is light in any theme, since it is made for paper and mail."""

import math
import re
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plans.language.column_names import is_code
from plans.language.wording import width_of
from plans.rendering.charts import labels
from plans.rendering.charts.axes import moment_at
from plans.rendering.charts.plot import BLANK, Plot

# Okabe and Ito's colours for the colour-blind, with grey for their yellow, which fades on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222", "#999999")
_MARKERS = "osD^vPX*"
_DASHES = ("-", "-", "-", "-", "--", "--", "-.", ":")
_INK, _SOFT = "#1f2933", "#52606d"
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.color": _INK,
    # A dollar sign in a label is a dollar sign.
    "text.parse_math": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa5b1",
    "axes.labelcolor": _SOFT,
    "axes.labelpad": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e7eb",
    "xtick.color": "#9aa5b1",
    "xtick.labelcolor": _SOFT,
    "ytick.color": "#9aa5b1",
    "ytick.labelcolor": _SOFT,
    "legend.frameon": False,
    # The ids in an SVG file are otherwise random.
    "svg.hashsalt": "planroom",
}
_WIDTH, _HEIGHT = 8, 4.5
# How many letters fit side by side under the plot.
_LETTERS_ACROSS = 88
_MOST_MARKED_POINTS = 40
_MOST_LABELLED_BARS = 40


def figure_of(plot: Plot) -> Figure:
    """Call it with `STYLE` in force."""
    is_sideways = plot.type in ("bar", "stacked_bar") and not _categories_fit(plot)
    height = (_height(plot) if is_sideways else _HEIGHT) + _extra_height(plot)
    figure = Figure((_WIDTH, height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.18, h_pad=0.12)
    area = figure.add_subplot()
    if plot.title:
        figure.suptitle(_title(plot), x=0.0225, ha="left", fontsize=14)
    if plot.note:
        figure.supxlabel(plot.note, x=0.0225, ha="left", fontsize=9, color=_SOFT)
    along, up = (area.yaxis, area.xaxis) if is_sideways else (area.xaxis, area.yaxis)
    along.set_label_text(labels.wrapped(plot.x_title, 30 if is_sideways else 80))
    up.set_label_text(labels.wrapped(plot.y_title, 45))
    if not plot.values:
        area.set(xticks=[], yticks=[])
        area.text(0.5, 0.5, "No data to show", ha="center", color=_SOFT, fontsize=12)
        return figure
    if plot.type in ("line", "area"):
        handles = _lines(area, plot)
    elif plot.type == "scatter":
        handles = _dots(area, plot)
    else:
        handles = _bars(area, plot, is_sideways)
    _mark_values(area, up, plot, is_sideways)
    _mark_positions(area, along, plot, is_sideways)
    if len(plot.series) > 1 or plot.series_title:
        _legend(area, plot, handles)
    return figure


def _categories_fit(plot: Plot) -> bool:
    """Whether they can stand side by side, on two lines at most, with no word broken."""
    room = _room(plot)
    return all(
        all(width_of(word) <= room for word in name.split())
        and labels.wrapped(name, room, 3).count("\n") < 2
        for name in plot.axis.labels
    )


def _room(plot: Plot) -> int:
    return max(1, _LETTERS_ACROSS // max(1, len(plot.axis.labels)) - 1)


def _height(plot: Plot) -> float:
    is_wrapped = any(width_of(name) > 34 for name in plot.axis.labels)
    bars = len(plot.series) if plot.type == "bar" else 1
    each = max(0.42 if is_wrapped else 0.27, 0.1 + 0.17 * bars)
    return min(max(3, 1.7 + each * len(plot.axis.labels)), 28)


def _extra_height(plot: Plot) -> float:
    """For the lines of the title and of the legend after their first."""
    names, columns = _legend_layout(plot)
    lines = math.ceil(len(names) / columns) * max((n.count("\n") + 1 for n in names), default=1)
    return 0.27 * _title(plot).count("\n") + 0.24 * max(0, lines - 1)


def _title(plot: Plot) -> str:
    return labels.wrapped(plot.title, 70, 3)


def _legend_layout(plot: Plot) -> tuple[list[str], int]:
    """The series' names, and how many fit side by side."""
    names = [labels.wrapped(each.name, 34) for each in plot.series]
    lines = [line for name in names for line in name.split("\n")]
    across = _LETTERS_ACROSS if _categories_fit(plot) else 60
    longest = max(map(width_of, lines), default=0)
    return names, max(1, min(len(names), across // (longest + 6)))


def _arrays(plot: Plot) -> list[tuple[Any, Any]]:
    """Each series' positions and values, with NaN in its gaps."""
    return [
        (np.array([x for x, _ in s.points], float), np.array([y for _, y in s.points], float))
        for s in plot.series
    ]


def _lines(area: Axes, plot: Plot) -> list[Any]:
    handles = []
    everywhere = np.array(sorted({x for each in plot.series for x, _ in each.points}), float)
    floor = np.zeros(len(everywhere))
    for number, (xs, ys) in enumerate(_arrays(plot)):
        colour = COLOURS[number]
        if plot.type == "area":
            own = np.full(len(everywhere), math.nan)
            own[np.searchsorted(everywhere, xs)] = ys
            xs, ys = everywhere, floor + own
            band = area.fill_between(xs, floor, ys, color=colour, alpha=0.45, linewidth=0)
            floor = floor + np.nan_to_num(own)
        # A point between two gaps has no line, so it always needs its marker.
        is_gap = np.pad(np.isnan(ys), 1, constant_values=True)
        has_markers = plot.type == "line" and len(xs) <= _MOST_MARKED_POINTS
        [line] = area.plot(
            xs,
            ys,
            color=colour,
            linewidth=2 if len(xs) <= 200 else 1.2,
            linestyle=_DASHES[number] if plot.type == "line" else "-",
            marker=_MARKERS[number],
            markersize=4.5,
            markevery=None if has_markers else (is_gap[:-2] & is_gap[2:]).tolist(),
        )
        handles.append(band if plot.type == "area" else line)
    return handles


def _dots(area: Axes, plot: Plot) -> list[Any]:
    size, alpha = (30, 0.85) if len(plot.values) <= 300 else (10, 0.45)
    return [
        area.scatter(xs, ys, size, COLOURS[n], marker=_MARKERS[n], alpha=alpha, linewidths=0)
        for n, (xs, ys) in enumerate(_arrays(plot))
    ]


def _bars(area: Axes, plot: Plot, is_sideways: bool) -> list[Any]:
    side_by_side = len(plot.series) if plot.type == "bar" else 1
    width = plot.axis.step * (1 if plot.type == "histogram" else 0.72) / side_by_side
    edge = 0.6 if len(plot.axis.positions) <= 60 else 0
    draw: Any = area.barh if is_sideways else area.bar
    # Where the next bar starts, by position and sign: losses stack down, and gains up.
    ends: dict[tuple[float, bool], float] = {}
    handles = []
    for number, series in enumerate(plot.series):
        points = [(x, y) for x, y in series.points if y is not None]
        starts = [ends.get((x, y < 0), 0) for x, y in points]
        shift = (number - (side_by_side - 1) / 2) * width if side_by_side > 1 else 0
        if plot.type != "bar":
            ends |= {(x, y < 0): start + y for (x, y), start in zip(points, starts, strict=True)}
        xs, ys = [x + shift for x, _ in points], [y for _, y in points]
        bars = draw(xs, ys, width, starts, color=COLOURS[number], ec="white", linewidth=edge)
        for bar in bars:
            # Otherwise the foot of a bar in a stack can end the scale, with no margin.
            (bar.sticky_edges.x if is_sideways else bar.sticky_edges.y)[:] = [0]
        handles.append(bars)
    if plot.type == "bar":
        _label_bars(area, plot, handles, width, is_sideways)
    return handles


def _label_bars(area: Axes, plot: Plot, groups: list[Any], width: float, is_sideways: bool) -> None:
    figures = labels.amounts(plot.values)
    longest = max(map(len, figures))
    low, high = _ends(plot)
    fits = longest <= (16 if is_sideways else 1.1 * _LETTERS_ACROSS * width / (high - low))
    if not fits or len(figures) > _MOST_LABELLED_BARS:
        return
    rest = iter(figures)
    for bars in groups:
        area.bar_label(bars, [next(rest) for _ in bars], padding=3, fontsize=9)
    area.margins(**{"x": 0.04 + 0.022 * longest} if is_sideways else {"y": 0.1})


def _ends(plot: Plot) -> tuple[float, float]:
    """Of the x axis. One or two bars do not fill the whole width."""
    first, last = min(plot.axis.positions.values()), max(plot.axis.positions.values())
    step = plot.axis.step or 1
    margin = max(0.6 * step, (3.2 * step - (last - first)) / 2)
    return first - margin, last + margin


class _Numbers(ticker.Formatter):  # type: ignore[misc]
    def __init__(self, *, grouped: bool = True) -> None:
        self._grouped = grouped

    def __call__(self, value: float, position: int | None = None) -> str:
        return self.format_ticks([value])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return labels.numbers(values, grouped=self._grouped)


def _number_scale(axis: Any, values: list[float], title: str, ticks: int) -> None:
    is_whole = all(float(value).is_integer() for value in values)
    if max(map(abs, values)) >= 100_000 and axis.axis_name == "x":
        ticks = 5
    axis.set_major_locator(
        ticker.MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1)
    )
    axis.set_major_formatter(_Numbers(grouped=not is_code(title)))


def _mark_values(area: Axes, axis: Any, plot: Plot, is_sideways: bool) -> None:
    lowest, highest = min(plot.values), max(plot.values)
    set_limits = area.set_xlim if is_sideways else area.set_ylim
    area.autoscale_view()
    # A line that varies little may leave out zero. A bar or an area, whose size is read, may not.
    needs_zero = plot.type not in ("line", "scatter") or lowest < highest / 2 or lowest == highest
    if lowest == highest == 0:
        set_limits(0, 1)
    elif needs_zero and lowest >= 0 and plot.type != "scatter":
        set_limits(0, max(axis.get_view_interval()[1], highest * 1.08))
    elif lowest < 0 < highest or (lowest < 0 and plot.type not in ("line", "scatter")):
        (area.axvline if is_sideways else area.axhline)(0, color=_SOFT, linewidth=0.8)
    _number_scale(axis, plot.values, plot.y_title, 7)
    axis.grid(True)
    axis.set_tick_params(length=0)
    area.spines["bottom" if is_sideways else "left"].set_visible(False)


def _mark_positions(area: Axes, axis: Any, plot: Plot, is_sideways: bool) -> None:
    kind, names = plot.axis.kind, plot.axis.labels
    if is_sideways:
        axis.set_ticks(range(len(names)), [labels.wrapped(name, 34) for name in names])
        area.set_ylim(len(names) - 0.4, -0.6)
    elif kind == "category" and _categories_fit(plot):
        axis.set_ticks(range(len(names)), [labels.wrapped(name, _room(plot)) for name in names])
    elif kind == "category":
        turned: Any = {"rotation": 40 if len(names) <= 24 else 90, "rotation_mode": "anchor"}
        turned |= {"ha": "right", "va": "center", "fontsize": 9 if len(names) <= 40 else 7}
        lines = 2 if len(names) <= 12 else 1
        axis.set_ticks(range(len(names)), [_clipped(name, lines) for name in names], **turned)
    elif kind == "number":
        positions = list(plot.axis.positions.values())
        is_ranges = plot.type == "histogram" and plot.axis.step > 1
        _number_scale(axis, [*map(round, positions)] if is_ranges else positions, plot.x_title, 10)
    elif kind == "time" and len(plot.axis.positions) == 1:
        [position] = plot.axis.positions.values()
        axis.set_ticks([position], [f"{moment_at(position):%H:%M}"])
    elif kind == "time":
        locator: Any = dates.AutoDateLocator(minticks=4, maxticks=9)
        axis.set_major_locator(locator)
        axis.set_major_formatter(_time_formatter(locator))
    else:
        ticks = labels.period_ticks(plot.axis)
        axis.set_ticks(list(ticks), list(ticks.values()))
    if kind == "category":
        axis.set_tick_params(length=0, pad=6)
    has_slots = plot.type not in ("line", "area", "scatter") or len(plot.axis.positions) == 1
    if has_slots and not is_sideways:
        area.set_xlim(*_ends(plot))
    if plot.type == "scatter":
        axis.grid(True)


def _clipped(name: str, lines: int) -> str:
    if lines > 1:
        return labels.wrapped(name, 22, lines)
    return (
        labels.wrapped(name, 12).replace("\n", " ") if len(name) > 24 else labels.wrapped(name, 48)
    )


def _time_formatter(locator: Any) -> Any:
    # For ticks that are years, months, days, hours, minutes and seconds apart.
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    at_starts = ["", "%b\n%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    return dates.ConciseDateFormatter(locator, None, formats, None, at_starts, show_offset=False)


def _legend(area: Axes, plot: Plot, handles: list[Any]) -> None:
    """Above the plot, where it can hide nothing."""
    names, columns = _legend_layout(plot)
    # Names such as 1 and 2, or true and false, say nothing without their column's.
    are_words = any(re.search(r"[^\W\d]{2}", n) for n in set(names) - {"true", "false", BLANK})
    legend = area.legend(
        handles,
        # Matplotlib may leave out a name that starts with an underscore.
        [""] * len(names),
        title=None if are_words else labels.wrapped(plot.series_title, 60) or None,
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=columns,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.5,
        handlelength=1.6,
    )
    for number, (text, name) in enumerate(zip(legend.get_texts(), names, strict=True)):
        text.set_text(name)
        # A series of nothing but gaps has no bar to take its colour from.
        if hasattr(handle := legend.legend_handles[number], "set_facecolor"):
            handle.set_facecolor(COLOURS[number])
