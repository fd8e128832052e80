"""Drawing a chart into a PNG or SVG file. The same arguments give the same bytes."""

import io
import re
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
from matplotlib import font_manager, style
from matplotlib.figure import Figure

from plans.language.values import JsonObject
from plans.rendering.charts import captions, drawing, histograms
from plans.rendering.charts.captions import Caption
from plans.rendering.charts.plot import Plot, require_few_points
from plans.rendering.charts.series import plot_of
from plans.rendering.fonts import Font, fonts_for
from plans.tables.sql.connections import connect
from plans.tables.sql.stored import StoredTable

_DOTS_AN_INCH = 200
_SVG = "http://www.w3.org/2000/svg"
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def draw(path: str, arguments: JsonObject, memory_bytes: int) -> None:
    """`arguments` are the `chart` tool's. Its `rows` may be the `path` of a stored table."""
    plot, target = _plot(arguments, memory_bytes), Path(path)
    caption = Caption(description=plot.description, **plot.table)
    families = [_family(font) for font in _fonts_of(plot)]
    # The default style comes first, so that no matplotlibrc on this machine has a say.
    with style.context(["default", drawing.STYLE | {"font.family": families}]):
        figure = drawing.figure_of(plot)
        target.write_bytes((_svg if target.suffix == ".svg" else _png)(figure, caption))


def check(charts: list[JsonObject], rows: list[JsonObject], memory_bytes: int) -> None:
    """Raises the `Fault` that drawing one of the charts would."""
    for arguments in charts:
        _fonts_of(_plot(arguments | {"rows": rows}, memory_bytes))


def _fonts_of(plot: Plot) -> list[Font]:
    words = [
        plot.description,
        plot.series_title,
        "−…",
        *plot.axis.labels,
        *(each.name for each in plot.series),
    ]
    return fonts_for(" ".join(words))


def _plot(arguments: JsonObject, memory_bytes: int) -> Plot:
    rows, is_histogram = arguments["rows"], arguments["type"] == "histogram"
    if isinstance(rows, list):
        return histograms.of_rows(arguments, rows) if is_histogram else plot_of(arguments, rows)
    with connect(memory_bytes) as connection:
        table = StoredTable(connection, rows["path"])
        if is_histogram:
            return histograms.of_stored(arguments, table)
        require_few_points(table.row_count())
        return plot_of(arguments, list(table))


def _family(font: Font) -> str:
    """Gives the font a name of its own, since the system may have another version under its."""
    name = f"Chart {font.family}"
    known = font_manager.fontManager.ttflist
    if all(each.name != name for each in known):
        entry = font_manager.FontEntry(
            fname=str(font.path), index=font.index, name=name, weight=400, size="scalable"
        )
        known.append(entry)
    return name


def _png(figure: Figure, caption: Caption) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=_DOTS_AN_INCH, metadata={"Software": None})
    return captions.put_in_png(picture.getvalue(), caption)


def _svg(figure: Figure, caption: Caption) -> bytes:
    """Letters are outlines, which need no font where the file is opened. The same words lie over
    them as unseen text, to be searched and copied."""
    ElementTree.register_namespace("", _SVG)
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    root = _svg_tree(figure, "path")
    figure.set_layout_engine("none")
    words = ElementTree.SubElement(root, f"{{{_SVG}}}g", opacity="0")
    for text in _svg_tree(figure, "none").iter(f"{{{_SVG}}}text"):
        text.set("style", text.get("style", "").replace("'Chart ", "'"))
        words.append(text)
    title = ElementTree.Element(f"{{{_SVG}}}title")
    title.text = _NOT_IN_XML.sub(" ", caption.description)
    rows = ElementTree.Element(f"{{{_SVG}}}metadata", id=captions.SVG_ID)
    rows.text = _NOT_IN_XML.sub(" ", caption.as_text())
    root[:0] = [title, rows]
    root.set("role", "img")
    return ElementTree.tostring(root, encoding="unicode").encode()


def _svg_tree(figure: Figure, font_type: str) -> ElementTree.Element:
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": font_type}):
        figure.savefig(picture, format="svg", metadata=_NO_METADATA)
    return ElementTree.fromstring(picture.getvalue())
