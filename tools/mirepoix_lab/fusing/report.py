"""One HTML file, with its tables and plots inside it."""

import base64
import io
import math
from collections.abc import Iterable
from html import escape

from matplotlib.figure import Figure

from mirepoix_lab.fusing.findings import Cell, Table

PUBLISHED = Table(
    "As published",
    "Li and Yim, Future Technology 5(1), 2026. These cannot be compared with ours: their data is "
    "private, their top-1 is of recommendations, and their MAE has no unit. Top-1 fell by 2.2 with "
    "noise, 2.8 with sensors masked, and 3.9 from Western to Asian cooking.",
    {
        name: dict(zip(("top-1", "safety F1", "MAE", "diversity"), row, strict=True))
        for name, row in {
            "vision only": (68.2, 72.5, 12.4, 0.41),
            "speech only": (64.7, 70.2, 11.9, 0.39),
            "concatenation": (75.9, 82.1, 9.8, 0.52),
            "full": (84.3, 96.1, 7.5, 0.61),
        }.items()
    },
)

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 76em; padding: 0 1em }
table { border-collapse: collapse } img { max-width: 100% } small { color: #555; display: block }
th, td { border-bottom: 1px solid #ccc; padding: .3em .7em; text-align: right }
th:first-child { text-align: left } p { max-width: 55em }
"""


def page(about: str, tables: Iterable[Table], plots: Iterable[tuple[str, Figure]]) -> str:
    return titled_page("Fusion", about, [*tables, PUBLISHED], plots)


def titled_page(
    title: str, about: str, tables: Iterable[Table], plots: Iterable[tuple[str, Figure]]
) -> str:
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>',
        f"<style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1><p>{escape(about)}</p>",
        *map(_table, tables),
        *(_plot(*each) for each in plots),
    ]
    return "\n".join(parts)


def _table(table: Table) -> str:
    columns = list(dict.fromkeys(name for row in table.rows.values() for name in row))
    rows = [
        f"<tr><th>{escape(name)}" + "".join(f"<td>{_cell(row.get(each))}" for each in columns)
        for name, row in table.rows.items()
    ]
    head = "".join(f"<th>{escape(each)}" for each in ["", *columns])
    text = f"<h2>{escape(table.title)}</h2><p>{escape(table.about)}</p>"
    return "\n".join([text, f"<table><tr>{head}", *rows, "</table>"])


def _cell(cell: Cell | None) -> str:
    if isinstance(cell, dict):
        digits = 1 if cell.get("unit") in ("%", "kcal") else 2
        value, low, high = (
            f"{each:.{digits}f}" for each in (cell["value"], cell["low"], cell["high"])
        )
        interval = "no interval" if math.isnan(cell["low"]) else f"{low} to {high}"
        return f"{value}<small>{interval}</small>"
    return (
        ""
        if cell is None or math.isnan(cell)
        else f"{cell:.3g}"
        if abs(cell) < 1000
        else f"{cell:,.0f}"
    )


def _plot(title: str, figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="{source}">'
