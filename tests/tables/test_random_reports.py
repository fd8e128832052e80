"""Seeded random reports read back their true sum, and random flat tables lose no row."""

import random
from decimal import Decimal

import pytest

from plans.tables.grids import Sheet, Style
from plans.tables.readers.layout import grids_in
from plans.tables.row_roles import SheetRoles
from plans.tables.schema import Notes, Overrides
from plans.tables.shapes import feed

# A group's total and the grand total. The reader knows no word of the last five languages.
LANGUAGES = [
    ("Total for {}", "TOTAL"),
    ("{} Ergebnis", "Gesamtergebnis"),
    ("Sous-total", "Total général"),
    ("{}小計", "合計"),
    ("Итого по {}", "Всего"),
    ("Jumla ya {}", "Jumla kuu"),
    ("Vahesumma", "Kokku"),
    ("Tarpinė", "Iš viso"),
    ("Is-gyfanswm", "Cyfanswm"),
    ("ჯამი", "სულ"),
]
NAMES = ["Alder", "Birke", "Cèdre", "Дуб", "Eik", "楓", "Ginkgo", "Hasel", "Iroko", "Jalava"]


class Report:
    def __init__(self, seed, groups=(2, 4)):
        self.random = pick = random.Random(seed)
        self.groups = groups
        self.subtotal, grand_total = pick.choice(LANGUAGES)
        self.shape = pick.choice(["plain", "sections", "staircase", "keys", "above", "indented"])
        self.levels = pick.randint(1, 3)
        self.periods = pick.randint(1, 3)
        self.mark = pick.choice(".,")
        self.is_bold = pick.random() < 0.3
        self.has_gaps = pick.random() < 0.3
        self.rows, self.styles, self.amounts = [], {}, []
        self.width = self.levels + 1 if self.shape in ("staircase", "keys") else 1
        labels = [f"Key {n}" if self.shape != "staircase" else "" for n in range(self.width)]
        self.rows.append([*labels, *(f"Q{n + 1}" for n in range(self.periods))])
        sums = self.add_groups([])
        if pick.random() < 0.8:
            self.add([grand_total], sums, 0, is_total=True)

    def name(self):
        return f"{self.random.choice(NAMES)} {len(self.rows)}x"

    def add_groups(self, path):
        pick, depth = self.random, len(path)
        if depth == self.levels:
            parts = [self.add_item(path) for _ in range(pick.randint(1, 6))]
        else:
            parts = [
                self.add_group([*path, self.name()]) for _ in range(pick.randint(*self.groups))
            ]
        return [sum(column) for column in zip(*parts, strict=True)]

    def add_item(self, path):
        pick = self.random
        cents = [
            pick.randint(100, 900_000) * pick.choice([1] * 9 + [-1]) for _ in range(self.periods)
        ]
        self.amounts.append(cents[0])
        self.add([*path, self.name()], cents, len(path))
        return cents

    def add_group(self, path):
        depth, line = len(path) - 1, len(self.rows)
        is_above = self.shape in ("above", "indented")
        if is_above or self.shape in ("sections", "staircase"):
            self.add(path, [], depth, is_total=True)
        sums = self.add_groups(path)
        if is_above:
            self.rows[line][self.width :] = map(self.spelled, sums)
        else:
            self.add([*path[:-1], self.subtotal.format(path[-1])], sums, depth, is_total=True)
        if self.has_gaps:
            self.rows.append([])
        return sums

    def add(self, path, cents, depth, is_total=False):
        labels = {"keys": path, "staircase": [""] * depth + path[-1:]}.get(self.shape, path[-1:])
        figures = list(map(self.spelled, cents)) or [""] * self.periods
        self.rows.append(labels + [""] * (self.width - len(labels)) + figures)
        indent = depth if self.shape == "indented" else 0
        self.styles[len(self.rows)] = Style(bold=is_total and self.is_bold, indent=indent)

    def spelled(self, cents):
        text = f"{Decimal(cents) / 100:,.2f}"
        return text if self.mark == "." else text.translate(str.maketrans(".,", ",."))


def read_rows(rows, styles=None):
    sheet = Sheet("", "data", iter(enumerate(rows, start=1)), Notes(), styles or {})
    grids = grids_in(sheet, Overrides(), SheetRoles(""))
    [(columns, data)] = [(grid.columns, list(grid.rows)) for grid in grids]
    return columns, data, sheet.notes


def amounts_read(report):
    columns, data, _ = read_rows(report.rows, report.styles)
    cells = [row[columns.index("Q1")] for row in data]
    return [int(cell.replace(",", "").replace(".", "")) for cell in cells if cell]


def flat_table(seed):
    pick = random.Random(seed)
    makers = {
        "count": lambda: str(pick.randint(0, 9)),
        "units": lambda: str(pick.randint(1, 120)),
        "round": lambda: str(pick.randint(1, 12) * 50),
        "price": lambda: pick.choice(["9.99", "19.98", "29.97", "4.50"]),
        "amount": lambda: f"{pick.randint(-20_000, 90_000) / 100:.2f}",
        "day": lambda: f"2026-03-{pick.randint(10, 28)}",
        "city": lambda: pick.choice([*NAMES, "", "n/a"]),
        "sparse": lambda: pick.choice(["", str(pick.randint(1, 500))]),
    }
    vendors = [*NAMES, "Total Wine", "Net Solutions", "Sum Ting", "All Stars"]
    columns = pick.sample(list(makers), pick.randint(1, 5))
    length = pick.choice([2, 3, 4, 5, 8, 20, 100])
    rows = [[pick.choice(vendors), *(makers[name]() for name in columns)] for _ in range(length)]
    return [["vendor", *columns], *rows]


def mostly_zeros(seed):
    """Such as whether each visit ended in a sale."""
    pick = random.Random(seed)
    values = pick.choice([["1"], ["1", "-1"], ["1", "2", "3"], ["49", "99", "148"]])
    share, columns = pick.choice([0.03, 0.1, 0.3, 0.6]), "ab"[: pick.randint(1, 2)]

    def cell():
        return pick.choice(values) if pick.random() < share else "0"

    length = pick.choice([20, 100, 300])
    rows = [[f"S{n}", pick.choice("AB"), *(cell() for _ in columns)] for n in range(length)]
    return [["visit", "variant", *columns], *rows]


@pytest.mark.parametrize("first_seed", range(0, 100, 50))
def test_a_random_report_gives_each_amount_once(first_seed):
    for seed in range(first_seed, first_seed + 50):
        report = Report(seed)
        assert amounts_read(report) == report.amounts, f"seed {seed}"


@pytest.mark.parametrize("first_seed", range(0, 400, 200))
def test_a_random_flat_table_loses_no_row(first_seed):
    for seed in range(first_seed, first_seed + 200):
        header, *rows = flat_table(seed)
        assert read_rows([header, *rows])[1] == rows, f"seed {seed}"


def test_a_table_of_flags_or_rare_counts_loses_no_row():
    for seed in range(60):
        header, *rows = mostly_zeros(seed)
        assert read_rows([header, *rows])[1] == rows, f"seed {seed}"


def test_a_report_longer_than_a_batch_gives_each_amount_once(monkeypatch):
    monkeypatch.setattr(feed, "FLAT_BATCH", (60, 10_000))
    monkeypatch.setattr(feed, "REPORT_BATCH", (120, 10_000))
    reports = [Report(seed, groups=(4, 6)) for seed in range(12)]
    for report in reports:
        if report.shape not in ("above", "indented"):
            assert amounts_read(report) == report.amounts
