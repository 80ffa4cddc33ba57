"""Generated arrays of every type, with NumPy's answers."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import warpmill as wm
from checks import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INTEGERS = st.sampled_from(["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
NUMBERS = INTEGERS | st.sampled_from(["f2", "f4", "f8", "?"])
TIMES = st.sampled_from(["M8[D]", "M8[ns]", "m8[s]"])
LENGTHS = st.integers(0, 40)
SHAPES = hnp.array_shapes(max_dims=3, min_side=0, max_side=6)
FILLED = hnp.array_shapes(max_dims=3, max_side=6)
AXES = st.sampled_from([None, -1])


def arrays(dtypes=NUMBERS, shapes=LENGTHS):
    return hnp.arrays(dtypes, shapes)


@st.composite
def few_valued(draw, dtypes=NUMBERS, shapes=LENGTHS):
    """Small whole numbers, which tie often and add up exactly, and perhaps NaN or NaT."""
    x = draw(hnp.arrays("i1", shapes, elements=st.integers(0, 3))).astype(draw(dtypes))
    if x.dtype.kind in "fmM" and draw(st.booleans()):
        x[draw(hnp.arrays("?", x.shape))] = "NaT" if x.dtype.kind in "mM" else np.nan
    return x


@st.composite
def laid_out(draw, values):
    x = draw(values)
    x = x.astype(x.dtype.newbyteorder(draw(st.sampled_from("<>"))), draw(st.sampled_from("CF")))
    return x[..., :: draw(st.sampled_from([1, -1, 2]))]


def descending_order(x):
    ranks = np.unique(x, return_inverse=True, equal_nan=True)[1]
    return np.argsort(np.where(x != x, 1, -ranks), kind="stable")


@given(laid_out(arrays(NUMBERS | TIMES, SHAPES)), AXES)
def test_sort(x, axis):
    native = x.astype(x.dtype.newbyteorder("="))
    assert_same(wm.sort(x, axis=axis), np.sort(native, axis=axis))
    assert_same(wm.argsort(x, axis=axis), np.argsort(native, axis=axis, kind="stable"))


@given(few_valued(NUMBERS | TIMES), st.integers(0, 50), st.booleans())
def test_descending_sort_and_top_k(x, k, lowest):
    assert_same(wm.argsort(x, descending=True), descending_order(x))
    assert_same(wm.sort(x, descending=True), x[descending_order(x)])
    order = (np.argsort(x, kind="stable") if lowest else descending_order(x))[:k]
    top = wm.top_k(x, k, lowest=lowest)
    assert_same(top.values, x[order])
    assert_same(top.indices, order)


@given(st.data(), LENGTHS)
def test_sort_by_two_keys(data, n):
    major, minor = (data.draw(few_valued(NUMBERS | TIMES, n)) for _ in range(2))
    order = descending_order(minor)
    order = order[np.argsort(major[order], kind="stable")]
    rows = wm.sort_by([major, minor], [np.arange(n) * 2], descending=[False, True])
    assert_same(rows.keys[0], major[order])
    assert_same(rows.values[0], order * 2)


@pytest.mark.parametrize("name", ["sum", "mean", "any", "all", "count_nonzero"])
@given(x=few_valued(NUMBERS, SHAPES), axis=AXES, keepdims=st.booleans())
def test_totals(name, x, axis, keepdims):
    options = {"axis": axis, "keepdims": keepdims}
    assert_same(getattr(wm, name)(x, **options), getattr(np, name)(x, **options), ulps=1)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
@given(x=arrays(NUMBERS | TIMES, FILLED), axis=AXES)
def test_extremes(name, x, axis):
    assert_same(getattr(wm, name)(x, axis=axis), getattr(np, name)(x, axis=axis))


@given(few_valued(NUMBERS | TIMES), st.sampled_from(["min", "max"]))
def test_extremes_that_skip_nan(x, op):
    assume(x.size)
    ufunc = np.fmin if op == "min" else np.fmax
    assert_same(wm.reduce(x, op, skip_nan=True), ufunc.reduce(x))


@given(arrays(INTEGERS, SHAPES), st.sampled_from(["sum", "prod"]), st.booleans())
def test_integers_widen_and_wrap(x, op, include_initial):
    assert_same(getattr(wm, op)(x), getattr(np, op)(x))
    name, options = f"cumulative_{op}", {"axis": -1, "include_initial": include_initial}
    assert_same(getattr(wm, name)(x, **options), getattr(np, name)(x, **options))


@given(few_valued(NUMBERS | TIMES), st.sampled_from(["min", "max"]))
def test_running_extremes(x, op):
    ufunc = np.minimum if op == "min" else np.maximum
    assert_same(wm.scan(x, op, reverse=True), ufunc.accumulate(x[::-1])[::-1])


@given(few_valued(), st.data())
def test_segments(x, data):
    offsets = [0, *sorted(data.draw(st.lists(st.integers(0, len(x)), max_size=5))), len(x)]
    parts = [x[start:end] for start, end in itertools.pairwise(offsets)]
    assert_same(wm.sum(x, offsets=offsets), [part.sum() for part in parts])
    assert_same(wm.sort(x, offsets=offsets), np.concat([np.sort(part) for part in parts]))
    assert_same(wm.cumulative_sum(x, offsets=offsets), np.concat([p.cumsum() for p in parts]))


BINARY = """add subtract multiply divide floor_divide remainder minimum maximum equal not_equal less
less_equal greater greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or
bitwise_xor bitwise_left_shift bitwise_right_shift"""
UNARY = """negative abs floor ceil sqrt exp log square isnan isinf isfinite logical_not
bitwise_invert"""


def check_function(name, *operands, ulps=0):
    try:
        expected = getattr(np, name)(*operands)
    except (TypeError, OverflowError):
        with pytest.raises((TypeError, wm.InvalidArgumentError)):
            getattr(wm, name)(*operands).numpy()
    else:
        assert_same(getattr(wm, name)(*operands), expected, ulps)


@pytest.mark.parametrize("name", BINARY.split())
@given(data=st.data(), n=st.integers(1, 9))
def test_functions_of_two(name, data, n):
    x = data.draw(arrays(shapes=n))
    y = data.draw(arrays(shapes=n) | st.sampled_from([True, 3, -2, 300, 0.5, np.int16(7)]))
    assume(name not in ("floor_divide", "remainder") or np.all(y != 0))
    check_function(name, x, y)


@pytest.mark.parametrize("name", UNARY.split())
@given(x=arrays(shapes=SHAPES))
def test_functions_of_one(name, x):
    check_function(name, x, ulps=4 if name in ("exp", "log") else 0)


@pytest.mark.parametrize("name", ["add", "subtract", "less", "not_equal", "maximum"])
@given(data=st.data(), n=st.integers(1, 9))
def test_functions_of_times(name, data, n):
    check_function(name, data.draw(few_valued(TIMES, n)), data.draw(few_valued(TIMES, n)))


@given(few_valued(INTEGERS | TIMES), NUMBERS | TIMES)
def test_astype(x, dtype):
    assume({x.dtype.kind, np.dtype(dtype).kind} != {"m", "M"})
    assert_same(wm.astype(x, dtype), x.astype(dtype))


@given(arrays(NUMBERS | TIMES), st.data())
def test_indexing(x, data):
    lazy, piece = wm.asarray(x), data.draw(st.slices(len(x)))
    mask = data.draw(hnp.arrays("?", len(x)))
    indices = data.draw(st.lists(st.integers(-len(x), len(x) - 1))) if len(x) else []
    assert_same(lazy[piece], x[piece])
    assert_same(lazy[mask][piece], x[mask][piece])
    assert_same(lazy[indices], x[indices])
    assert_same(wm.partition_by(lazy, mask).rejected, x[~mask])
    assert_same(wm.where(mask, lazy, lazy[::-1]), np.where(mask, x, x[::-1]))


@given(few_valued(NUMBERS, SHAPES), AXES)
def test_moving_along_rows(x, axis):
    assert_same(wm.flip(x, axis=axis), np.flip(x, axis=axis))
    assert_same(wm.diff(x, n=2), np.diff(x, n=2))
    assert_same(wm.take_along_axis(x, wm.argsort(x)), np.sort(x))
    for found, expected in zip(wm.nonzero(x), np.nonzero(x), strict=True):
        assert_same(found, expected)


@given(few_valued(), few_valued(), st.sampled_from(["left", "right"]))
def test_two_arrays(x, y, side):
    assert_same(wm.concat([x, y]), np.concat([x, y]))
    assert_same(wm.isin(x, y), np.isin(x, y))
    assert_same(wm.searchsorted(np.sort(x), y, side=side), np.searchsorted(np.sort(x), y, side))
    assert_same(wm.merge(np.sort(x), np.sort(y)), np.sort(np.concat([x, y])))


@given(few_valued(NUMBERS, SHAPES))
def test_unique(x):
    for found, expected in zip(wm.unique_all(x), np.unique_all(x), strict=True):
        assert_same(found, expected)


@given(st.data(), LENGTHS)
def test_group_by(data, n):
    key, x = data.draw(few_valued(NUMBERS | TIMES, n)), data.draw(few_valued(INTEGERS, n))
    keys, group, counts = np.unique(key, return_inverse=True, return_counts=True)
    found = wm.group_by(key, ["count", wm.Aggregate("sum", x, dtype="float64")])
    assert_same(found.keys[0], keys)
    assert_same(found.aggregates[0], counts)
    assert_same(found.aggregates[1], np.bincount(group, x.astype("f8")).astype("f8"))


@given(few_valued())
def test_repeat_undoes_run_length_encode(x):
    values, lengths = wm.run_length_encode(x)
    assert_same(values, x[np.concat([[True], x[1:] != x[:-1]])[: len(x)]])
    assert_same(wm.repeat(values, lengths), x)


@given(hnp.arrays("i2", LENGTHS, elements=st.integers(0, 99)), st.integers(1, 9), st.floats(0, 1))
def test_distributions(x, bins, q):
    for options in ({"bins": bins}, {"bins": bins, "range": (10, 60)}, {"bins": [0, 7.5, 50]}):
        for found, expected in zip(
            wm.histogram(x, **options), np.histogram(x, **options), strict=True
        ):
            assert_same(found, expected)
    assert_same(wm.bincount(x, minlength=bins), np.bincount(x, minlength=bins))
    if x.size:
        assert_same(wm.quantile(x, [q, 0.5]), np.quantile(x, [q, 0.5]), ulps=4)
        assert_same(wm.quantile(x, q, method="lower"), np.quantile(x * 1.0, q, method="lower"))
