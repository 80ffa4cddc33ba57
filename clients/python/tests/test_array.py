"""The lazy array, and the operations that NumPy has no equal of."""

import operator
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import warpmill as wm
from checks import assert_lists, assert_same

NUMBERS = np.array([3, 1, 4, 1, 5])
OPERATORS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne"


@pytest.fixture
def x():
    return wm.asarray(NUMBERS)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_work_from_either_side(x, name):
    apply = getattr(operator, name)
    assert_same(apply(x, 3), apply(NUMBERS, 3))
    assert_same(apply(3, x), apply(3, NUMBERS))
    assert_same(apply(NUMBERS[::-1], x), apply(NUMBERS[::-1], NUMBERS))


def test_numpy_functions_take_it(x):
    assert_same(np.abs(-x) ** 2, NUMBERS**2)
    assert_same(np.sum(~x), np.sum(~NUMBERS))
    assert_same(np.mean(x), 2.8)
    np.testing.assert_array_equal(np.sin(x), np.sin(NUMBERS), strict=True)
    np.testing.assert_array_equal(np.asarray(x, "f4"), NUMBERS.astype("f4"), strict=True)
    assert (int(x.max()), float(x[-2]), x.tolist(), len(x)) == (5, 1.0, [3, 1, 4, 1, 5], 5)


def test_a_size_that_depends_on_the_data_works_inside_the_job(x):
    big = x[x > 2]
    assert (x.size, big.shape) == (5, (None,))
    assert_lists(
        [
            big.size,
            big[: big.size - 1],
            wm.arange(big.size),
            wm.full(big.size, 7),
            big[big.size // 2],
        ],
        *(3, [3, 4], [0, 1, 2], [7, 7, 7], 4),
    )
    assert wm.last_report().round_trips == 1
    assert big.persist().shape == (3,)
    assert_same(wm.sum(x[x < 5].reshape(-1, 2), axis=-1), [4, 5])


@pytest.mark.parametrize(
    ("misuse", "error", "advice"),
    [
        (lambda x: bool(wm.any(x)), TypeError, r"\.item\(\)"),
        (lambda x: len(x[x > 1]), TypeError, r"\.size .* \.numpy\(\)"),
        (list, TypeError, r"\.numpy\(\)"),
        (pickle.dumps, TypeError, r"\.numpy\(\)"),
        (lambda x: operator.setitem(x, 0, 1), TypeError, "scatter"),
        (lambda x: wm.compute(wm.top_k(x, 2)), TypeError, r"TopK .* wm\.compute\(\*"),
        (lambda x: wm.persist(wm.group_by(x, ["count"])), TypeError, "argument of its own"),
        (lambda x: x + 2**64, OverflowError, "64 bits"),
        (lambda x: x[1, 2], IndexError, "one slice"),
        (lambda x: wm.sum(np.ones((2, 3)), axis=0), ValueError, "axis: 0 is not the last"),
        (lambda x: wm.sum(x, axis=1), np.exceptions.AxisError, "out of bounds"),
        (lambda x: wm.add(np.ones((2, 3)), np.ones((3, 2))), ValueError, "do not match"),
        (lambda x: wm.reduce(x, "median"), ValueError, "op: 'median' is not one of sum"),
        (lambda x: wm.sort_by([x, x], descending=[True]), ValueError, "1 entries for 2 keys"),
        (lambda x: wm.group_by(x, "count"), TypeError, "give a list"),
        (lambda x: wm.group_by(x, ("sum", x)), TypeError, "give a list"),
        (lambda x: wm.runs(x, aggregates=wm.Aggregate("sum", x)), TypeError, "give a list"),
        (lambda x: wm.group_by(x, ["sum"]), ValueError, r"give it as \('sum', x\)"),
        (lambda x: wm.sum(x.astype("M8[D]")), TypeError, "view"),
        (lambda x: x[5].numpy(), ValueError, "out of range"),
        (lambda x: wm.take([[1, 2], [3, 4]], [2], axis=-1).numpy(), ValueError, "out of range"),
        (lambda x: (x + x[1:]).numpy(), wm.InvalidArgumentError, "lengths differ"),
        (lambda x: (x // 0).numpy(), wm.InvalidArgumentError, "division by zero"),
        (lambda x: wm.min(x[:0]).numpy(), wm.InvalidArgumentError, "initial"),
        (lambda x: wm.sum(x, offsets=[0, 9]).numpy(), wm.InvalidArgumentError, "offsets"),
        (lambda x: wm.arange(2**50).numpy(), MemoryError, "cannot get"),
    ],
)
def test_misuse_says_what_to_do(x, misuse, error, advice):
    with pytest.raises(error, match=advice):
        misuse(x)
    assert x.sum().item() == 14


def test_a_filtered_sum_is_one_launch():
    x = wm.arange(100_000).persist()
    assert wm.sum(x[x < 1000] * 2).item() == 999_000
    report = wm.last_report()
    assert (report.launches, report.round_trips) == (1, 1)
    assert report.wall_seconds > report.compute_seconds > 0


def test_a_plan_past_the_limit_is_refused(x):
    for _ in range(20_000):
        x = x + 1
    with pytest.raises(wm.ResourceExhaustedError, match="steps"):
        x.numpy()


def test_runs():
    keys, values = [7, 7, 9, 7, 7, 7], [1, 2, 3, 4, 5, 6]
    assert_lists(wm.non_trivial_runs(keys), [0, 3], [2, 3])
    assert_lists(wm.reduce_by_key(keys, values, "max"), [7, 9, 7], [2, 3, 6])
    assert_lists([wm.scan(values, "sum", keys=keys, exclusive=True)], [0, 1, 0, 0, 4, 9])
    found = wm.runs([keys, [0, 0, 0, 0, 1, 1]], [values], ["count", ("argmax", values)])
    assert_lists([*found.values, *found.aggregates], [1, 3, 4, 5], [2, 1, 1, 2], [1, 2, 3, 5])


def test_aggregates_skip_missing_values():
    day = np.array(["2020-01-05", "NaT", "2020-01-02", "NaT"], "M8[D]")
    asked = [wm.Aggregate(op, day, skip_nan=True) for op in ("count", "min")]
    asked.append(wm.Aggregate("mean", [1, np.nan, 2, 5], skip_nan=True))
    count, first, mean = wm.group_by([1, 1, 1, 2], asked).aggregates
    assert_same(count, [2, 0])
    assert_same(first, day[2:])
    assert_same(mean, [1.5, 5])


def test_set_operations():
    a, b = [1, 2, 2, 4], [2, 3]
    modes = ["union", "intersection", "difference", "symmetric_difference"]
    merged = [wm.merge(a, b, mode=mode) for mode in modes]
    assert_lists(merged, [1, 2, 2, 3, 4], [2], [1, 2, 4], [1, 2, 3, 4])
    assert_lists(wm.merge_by_key(a, [a], b, [[-2, -3]]).values, [1, 2, 2, -2, -3, 4])


def test_moving(x):
    assert_lists(
        [wm.scatter(x, [0, -1, 0], [7, 8, 9]), wm.find(x > 3), wm.find(x > 9)],
        [9, 1, 4, 1, 8],
        2,
        -1,
    )
    assert_lists([wm.adjacent_difference(x), wm.clip(x, 2, 4)], [3, -2, 3, -3, 4], [3, 2, 4, 2, 4])
    assert_lists([wm.sort(x, bits=(0, 2)), wm.reduce(x, "bitwise_xor")], [4, 1, 1, 5, 3], 2)
    assert_lists(wm.top_k([[1, 9, 5], [7, 2, 8]], 2), [[9, 5], [8, 7]], [[1, 2], [2, 0]])
    assert_same(x.view("f8").view("m8[s]"), NUMBERS.view("m8[s]"))
    assert_same(wm.arange(1, 0, -0.25), np.arange(1, 0, -0.25))
    assert_same(wm.concat([wm.ones((1, 2)), wm.zeros((2, 2))]), [[1.0, 1], [0, 0], [0, 0]])


def test_random_numbers_depend_only_on_the_seed():
    assert_lists([wm.random(4, seed=1, dtype="int32", below=6)], [2, 0, 4, 5])
    assert_lists([wm.shuffle([10, 20, 30, 40, 50], seed=1)], [30, 50, 10, 40, 20])


def test_the_manual_names_every_function():
    manual = (Path(__file__).parents[3] / "docs" / "python.md").read_text()
    functions = [name for name in wm.__all__ if name.islower()]
    assert [name for name in functions if not re.search(rf"`(wm\.)?{name}\b", manual)] == []


@pytest.mark.parametrize("old", ["M8[Y]", "M8[M]", "M8[3M]"])
@pytest.mark.parametrize("new", ["M8[W]", "M8[D]", "M8[s]", "m8[s]"])
def test_years_and_months_convert_to_finer_units(old, new):
    x = np.append(np.arange(-30_000, 6000, 7), -(2**63)).astype(old)
    assert_same(wm.astype(x, new), x.astype(new))


def test_times_compare_with_a_month():
    x = np.array(["2020-02-29T23:59", "2020-03-01", "NaT"], "M8[s]")
    assert_same(wm.asarray(x) >= np.datetime64("2020-03"), [False, True, False])


def test_a_shape_may_be_a_list():
    assert_same(wm.ones([2, 3]), np.ones([2, 3]))
