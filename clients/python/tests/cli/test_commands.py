"""The commands' answers, against plain Python on a table with gaps in every type."""

import datetime
import decimal
import itertools
import math
import operator
import random

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

KINDS = {
    "flag": (pa.bool_(), [False, True]),
    "byte": (pa.int8(), [-128, -1, 0, 127]),
    "big": (pa.uint64(), [0, 2**53, 2**53 + 1, 2**64 - 1]),
    "real": (pa.float32(), [-math.inf, -1.5, 0.0, 2.25, math.inf]),
    "word": (pa.string(), ["", "B", "a", "ab", "é"]),
    "label": (pa.dictionary(pa.int8(), pa.string()), ["z", "m", "a"]),
    "money": (
        pa.decimal128(24, 2),
        [decimal.Decimal(x) for x in ("-0.01", f"{10**20}.01", "9.50")],
    ),
    "day": (pa.date32(), [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)]),
}


@pytest.fixture
def rows(shell):
    """Also saves them as t.parquet, in several row groups."""
    rng = random.Random(4)
    rows = [
        {"id": index, "n": rng.choice([None, *range(-5, 9)])}
        | {name: rng.choice([None, *values]) for name, (_, values) in KINDS.items()}
        for index in range(120)
    ]
    types = {"id": pa.int64(), "n": pa.int32()} | {name: kind[0] for name, kind in KINDS.items()}
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(types)), "t.parquet", row_group_size=50)
    return rows


def ordered(rows, name, descending=False):
    present = [row for row in rows if row[name] is not None]
    missing = [row for row in rows if row[name] is None]
    return sorted(present, key=operator.itemgetter(name), reverse=descending) + missing


def groups(rows, name):
    return [list(g) for _, g in itertools.groupby(ordered(rows, name), operator.itemgetter(name))]


def values(rows, name):
    return [row[name] for row in rows if row[name] is not None]


def answer(shell, command, options):
    shell.text(f"{command} t.parquet {options} -o out.arrow")
    return pa.ipc.open_file("out.arrow").read_all().to_pylist()


@pytest.mark.parametrize("name", KINDS)
def test_sort_and_top_are_stable_with_missing_values_last(shell, rows, name):
    assert answer(shell, "sort", f"--by {name}") == ordered(rows, name)
    assert answer(shell, "sort", f"--by {name} -r") == ordered(rows, name, True)
    assert answer(shell, "top", f"--by {name} -k 7") == ordered(rows, name, True)[:7]
    assert answer(shell, "top", f"--by {name} -k 999 --lowest") == ordered(rows, name)


def test_each_key_has_its_own_direction(shell, rows):
    expected = ordered(ordered(ordered(rows, "real"), "byte", True), "word")
    assert answer(shell, "sort", "--by word,byte:desc --by real") == expected


@pytest.mark.parametrize("name", KINDS)
def test_groups_skip_missing_values(shell, rows, name):
    expected = [
        {
            name: group[0][name],
            "count": len(group),
            "count_n": len(values(group, "n")),
            "sum_n": sum(values(group, "n")),
            "mean_n": pytest.approx(np.mean(values(group, "n"))),
        }
        for group in groups(rows, name)
    ]
    assert answer(shell, "group", f"--by {name} --count --count n --sum n --mean n") == expected


@pytest.mark.parametrize("name", KINDS)
def test_extremes_keep_their_type(shell, rows, name):
    def extremes(rows):
        found = values(rows, name)
        return {f"min_{name}": min(found, default=None), f"max_{name}": max(found, default=None)}

    flags = f"--min {name} --max {name}"
    assert answer(shell, "reduce", flags) == [extremes(rows)]
    # Groups this small include some with no value, and some with only the type's limit.
    expected = [
        {"n": group[0]["n"], "word": group[0]["word"]} | extremes(group)
        for outer in groups(rows, "n")
        for group in groups(outer, "word")
    ]
    assert answer(shell, "group", f"--by n,word {flags}") == expected


def test_unique(shell, rows):
    expected = [{"word": group[0]["word"], "count": len(group)} for group in groups(rows, "word")]
    assert answer(shell, "unique", "--by word --count") == expected


@pytest.mark.parametrize(
    ("name", "literal", "value"),
    [
        ("big", str(2**53 + 1), 2**53 + 1),
        ("byte", "-0.5", -0.5),
        ("byte", "1000", 1000),
        ("flag", "true", True),
        ("real", "2.25", 2.25),
        ("word", "a", "a"),
        ("word", "'aa'", "aa"),
        ("word", "''", ""),
        ("money", "9.5", decimal.Decimal("9.5")),
        ("day", "2024-02-29", datetime.date(2024, 2, 29)),
    ],
)
def test_missing_values_satisfy_no_comparison(shell, rows, name, literal, value):
    for symbol, holds in [("=", operator.eq), ("!=", operator.ne), ("<=", operator.le)]:
        expected = [row for row in rows if row[name] is not None and holds(row[name], value)]
        assert answer(shell, "select", f'--where "{name} {symbol} {literal}"') == expected


def test_all_conditions_must_hold(shell, rows):
    expected = [{"id": r["id"]} for r in rows if r["word"] is None and r["real"] is not None]
    conditions = "--where 'word is missing' --where 'real is not missing'"
    assert answer(shell, "select", f"{conditions} --columns id") == expected


def test_scan_steps_over_missing_values(shell, rows):
    def running(fold, part):
        return [None if r["n"] is None else fold(values(part(r["id"]), "n")) for r in rows]

    found = answer(shell, "scan", "--sum n --max n")
    assert [row.pop("sum_n") for row in found] == running(sum, lambda i: rows[: i + 1])
    assert [row.pop("max_n") for row in found] == running(max, lambda i: rows[: i + 1])
    assert found == rows
    found = answer(shell, "scan", "--sum n --exclusive --reverse")
    assert [row["sum_n"] for row in found] == running(sum, lambda i: rows[i + 1 :])


def test_histogram_is_numpys_of_the_finite_values(shell, rows):
    for name, flags, limits in [("real", "", None), ("n", "--range -2e0 4", (-2, 4))]:
        counts, edges = np.histogram([x for x in values(rows, name) if math.isfinite(x)], 3, limits)
        expected = [{"low": edges[i], "high": edges[i + 1], "count": counts[i]} for i in range(3)]
        assert answer(shell, "histogram", f"--of {name} --bins 3 {flags}") == expected


def test_a_table_with_no_rows(shell, rows):
    shell.text("select t.parquet --where 'id < 0' -o t.parquet")
    for command, options in [("sort", "--by word"), ("top", "--by id"), ("scan", "--sum n")]:
        assert answer(shell, command, options) == []
    assert shell.rows("group t.parquet --by word --max day --sum n") == []
    assert shell.rows("reduce t.parquet --count --sum n --mean n") == [
        {"count": 0, "sum_n": 0, "mean_n": None}
    ]
    assert "no rows" in shell.error("reduce t.parquet --min n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sort t.parquet --by tmep", "--by: no column 'tmep'; there are 'id', 'n'"),
        ("sort t.parquet", "--by must name a column"),
        ("reduce t.parquet --mean word", "column 'word' holds text"),
        ("reduce t.parquet --sum big", "does not fit in 64 bits"),
        ("scan t.parquet --sum big", "does not fit in 64 bits"),
        ("select t.parquet --where 'n > warm'", "'warm' is not one"),
        ("select t.parquet --where 'day > soon'", "'soon' is no such value"),
        ("select t.parquet --where 'word > a and n < 2'", "repeat --where"),
        ("select t.parquet --where 'word <> a'", "is not like"),
        ("top t.parquet -k -1", "'-1' is not a whole number"),
        ("histogram t.parquet --of n --range 3 1", "--range"),
        ("sort t.parquet --by n -o out.xlsx", "give --format"),
        ("sort t.parquet --by n --address nowhere", "--local"),
    ],
)
def test_mistakes_get_one_line(shell, rows, line, message):
    assert message in shell.error(line)
