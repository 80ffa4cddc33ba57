"""warpmill.dask on Dask's synchronous scheduler."""

import itertools
import pickle

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warpmill as wm
from checks import run_python

dask = pytest.importorskip("dask", reason="needs the extra warpmill[dask]")

import dask.array as da  # noqa: E402
from dask.callbacks import Callback  # noqa: E402

import warpmill.dask as wmd  # noqa: E402
from dask_support import arrays_in, every_function  # noqa: E402
from warpmill.dask import _exchange, _ordering  # noqa: E402

INTEGERS = ["int8", "uint8", "int16", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
NUMBERS = ["bool", *INTEGERS, *FLOATS]
TIMES = ["datetime64[s]", "timedelta64[ns]"]
METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]


@pytest.fixture(autouse=True, scope="module")
def _synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def skewed(rng, dtype, length):
    """A few values that are most of the array, the type's extremes among them, and a long tail."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(length) < 0.1
    if dtype.kind in "iumM":
        integer = np.iinfo(dtype if dtype.kind in "iu" else np.int64)
        tail = rng.integers(integer.min, integer.max, 300, integer.dtype)
        special = np.array([integer.min, integer.max, 0, 1], integer.dtype)
    else:
        tail = rng.normal(0, 50, 300)
        special = np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf])
    palette = np.concatenate([rng.permutation(np.concatenate([special, tail[:3]])), tail])
    return palette[(rng.zipf(rng.choice([1.1, 2.0]), length) - 1) % len(palette)].astype(dtype)


def chunked(x, cuts, known=True):
    lengths = np.diff([0, *sorted(cuts), len(x)]).tolist()
    lazy = da.from_array(x, chunks=(tuple(lengths),))
    return lazy if known else lazy.map_blocks(np.copy, chunks=((np.nan,) * len(lengths),), meta=x)


@st.composite
def arrays(draw, dtypes, least=0):
    """A NumPy array, and the same in uneven chunks, perhaps empty ones or of unknown sizes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    length = draw(st.sampled_from([900, 3000, 70, 9, 1, least]))
    x = skewed(rng, draw(st.sampled_from(dtypes)), length)
    cuts = rng.choice([0, length, *rng.integers(0, length + 1, 8)], rng.integers(6))
    return x, chunked(x, cuts, draw(st.booleans()))


def assert_same(lazy, expected, *, bits=False):
    """Also checks what the lazy arrays foretold of their types and shapes."""
    for array, found, wanted in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert array.dtype == found.dtype
        assert np.isnan(array.size) or array.shape == found.shape
        if bits:
            found, wanted = (x.view(f"u{x.itemsize}") for x in (found, wanted))
        np.testing.assert_array_equal(found, wanted, strict=True)


def stable_order(x, descending):
    missing = x != x
    ranks = np.unique_inverse(x[~missing]).inverse_indices
    ordered = np.argsort(-ranks if descending else ranks, kind="stable")
    return np.concatenate([np.flatnonzero(~missing)[ordered], np.flatnonzero(missing)])


def chunk_sizes(x):
    return [len(chunk) for chunk in dask.compute(*x.to_delayed())]


@given(arrays(NUMBERS + TIMES), st.booleans(), st.sampled_from([None, 1, 7]))
def test_sort(pair, descending, partitions):
    x, lazy = pair
    found = wmd.sort(lazy, descending=descending, partitions=partitions)
    sizes = chunk_sizes(found)
    assert len(sizes) == (partitions or lazy.npartitions)
    assert max(sizes) <= 1.25 * len(x) / len(sizes) + 24 * lazy.npartitions
    assert_same([found], [x[stable_order(x, descending)]])


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", [*FLOATS, ml_dtypes.bfloat16])
def test_sort_orders_zeros_and_nans_as_one_node_does(dtype, descending):
    special = np.array([0.0, -0.0, np.nan, -np.nan, 1, -1], dtype)
    bits = special.view(f"u{special.itemsize}")
    x = np.random.default_rng(0).choice([*bits, *(bits[2:4] + 1)], 2000).view(dtype)
    found = wmd.sort(da.from_array(x, 500), descending=descending, partitions=19)
    assert_same([found], [wm.sort(x, descending=descending).numpy()], bits=True)


@given(arrays(INTEGERS), st.booleans(), st.data())
def test_sort_by_some_bits_is_stable(pair, descending, data):
    x, lazy = pair
    width = 8 * x.itemsize
    begin, end = data.draw(st.sampled_from([(0, 2), (3, width - 1), (width - 2, width)]))
    keys = x >> begin if end == width else (x >> begin) & (2 ** (end - begin) - 1)
    found = wmd.sort(lazy, bits=(begin, end), descending=descending)
    assert_same([found], [x[stable_order(keys, descending)]])


@given(arrays(NUMBERS + TIMES), st.sampled_from([5, 0, 1, 200, 10**6]), st.booleans())
def test_top_k(pair, k, lowest):
    x, lazy = pair
    indices = stable_order(x, not lowest)[:k]
    assert_same(wmd.top_k(lazy, k, lowest=lowest), [x[indices], indices], bits=True)


@given(arrays(NUMBERS + TIMES))
def test_unique_counts(pair):
    x, lazy = pair
    found = wmd.unique_counts(lazy)
    assert_same(found, np.unique(x, return_counts=True, equal_nan=x.dtype.kind != "f"))
    assert_same(found, wm.compute(*wm.unique_counts(x)), bits=True)


@given(arrays(NUMBERS + TIMES), st.booleans())
def test_group_by(pair, two_keys):
    first, lazy = pair
    rng = np.random.default_rng(len(first))
    second, x = skewed(rng, "int8", len(first)) * two_keys, skewed(rng, "int16", len(first))
    lazy = lazy.compute_chunk_sizes()
    others = [chunked(column, [len(x) // 3]) for column in (second, x)]
    aggregates = ["count", ("sum", others[1]), ("mean", others[1]), ("argmax", others[1])]
    found = wmd.group_by([lazy, others[0]] if two_keys else lazy, aggregates)

    label = np.unique(first, return_inverse=True)[1] * 256 + second
    groups = [np.flatnonzero(label == each) for each in np.unique(label)]
    heads = np.array([rows[0] for rows in groups], np.int64)
    assert_same(found.keys, [first[heads], second[heads]][: 1 + two_keys], bits=True)
    expected = [
        np.array([len(rows) for rows in groups], np.int64),
        np.array([x[rows].sum() for rows in groups], np.int64),
        np.array([x[rows].mean() for rows in groups], np.float64),
        np.array([rows[x[rows].argmax()] for rows in groups], np.int64),
    ]
    assert_same(found.aggregates, expected)


@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64", TIMES[0]])
def test_every_aggregate_is_that_of_one_node(dtype, skip_nan):
    rng, kind = np.random.default_rng(1), np.dtype(dtype).kind
    keys, x = skewed(rng, "int16", 600), skewed(rng, dtype, 600)
    ops = [(op, None) for op in ("count", "min", "max", "argmin", "argmax")]
    if kind != "M":
        ops += [(op, None) for op in ("sum", "prod", "mean", "any", "all")] + [("sum", "float32")]
    if kind in "biu":
        ops += [(f"bitwise_{op}", None) for op in ("and", "or", "xor")] + [("sum", "int8")]
    if kind == "f":  # Sums and products of these are exact, in any order.
        x = rng.choice([np.nan, np.inf, -np.inf, 0.5, -1, 2], 600, p=[0.3] + [0.14] * 5)
        x = x.astype(dtype)
    elif dtype == "int64":
        x >>= 40

    def aggregates(column):
        return [wm.Aggregate(op, column, result, skip_nan) for op, result in ops]

    lazy_keys, lazy = (chunked(column, [0, 7, 300, 300, 450], known=False) for column in (keys, x))
    found, expected = wmd.group_by(lazy_keys, aggregates(lazy)), wm.group_by(keys, aggregates(x))
    assert_same(found.aggregates, wm.compute(*expected.aggregates))


@given(arrays(["bool", *INTEGERS]), st.sampled_from([None, "int8"]), st.booleans())
def test_cumulative_sum_of_integers(pair, dtype, include_initial):
    x, lazy = pair
    options = {"dtype": dtype, "include_initial": include_initial}
    assert_same([wmd.cumulative_sum(lazy, **options)], [np.cumulative_sum(x, **options)])


@given(arrays(FLOATS), st.booleans(), st.booleans())
def test_cumulative_sum_of_floats(pair, finite, skip_nan):
    x, lazy = pair

    def whole(chunk):  # So that the sums are exact.
        return np.floor(np.clip(chunk, -8, 8) if finite else chunk)

    x, lazy = whole(x), lazy.map_blocks(whole)
    with np.errstate(invalid="ignore", over="ignore"):
        expected = (np.nancumsum if skip_nan else np.cumsum)(x, dtype=np.float64).astype(x.dtype)
    assert_same([wmd.cumulative_sum(lazy, skip_nan=skip_nan)], [expected])


def test_cumulative_sum_keeps_the_sign_of_zero():
    x = np.array([-0.0, -0.0, -0.0, 0.0, -0.0])
    assert_same([wmd.cumulative_sum(chunked(x, [0, 1, 2, 4]))], [np.cumsum(x)], bits=True)


def test_floats_are_rounded_once():
    ones = da.ones(6147, dtype=np.float16, chunks=2049)  # A float16 cannot hold 2049.
    assert wmd.cumulative_sum(ones).compute()[-1] == np.float16(6147)
    assert wmd.group_by(ones, [("sum", ones)]).aggregates[0].compute() == [np.float16(6147)]


@given(
    arrays(NUMBERS, least=1),
    st.lists(st.floats(0, 1), max_size=5) | st.sampled_from([0.5, [[0, 0.25], [0.75, 1]]]),
    st.sampled_from(METHODS),
    st.booleans(),
)
def test_quantile_is_that_of_one_node(pair, q, method, skip_nan):
    x, lazy = pair
    options = {"method": method, "skip_nan": skip_nan}
    assert_same([wmd.quantile(lazy, q, **options)], [wm.quantile(x, q, **options).numpy()])


@pytest.mark.parametrize("method", METHODS)
def test_quantile_is_that_of_numpy(method):
    x, q = np.random.default_rng(2).lognormal(size=301).round(1), np.linspace(0, 1, 601)
    x[::3] = np.nan
    found = wmd.quantile(chunked(x, [5, 100, 100, 250]), q, method=method, skip_nan=True)
    assert_same([found], [np.nanquantile(x, q, method=method)])


@pytest.mark.parametrize(("fan_out", "chunks", "partitions"), [(4, 11, 13), (2, 9, 7)])
def test_relays_keep_rows_in_order(monkeypatch, fan_out, chunks, partitions):
    monkeypatch.setattr(_exchange, "FAN_OUT", fan_out)
    x = np.random.default_rng(3).integers(0, 1000, 200 * chunks)
    lazy = da.from_array(x, 200)
    found = wmd.sort(lazy, bits=(0, 2), partitions=partitions)
    assert any(key[0].startswith("relay") for key in found.dask if isinstance(key, tuple))
    assert_same([found], [x[np.argsort(x & 3, kind="stable")]])
    assert_same(*every_function(x, lazy))


def test_top_k_in_several_rounds(monkeypatch):
    monkeypatch.setattr(_ordering, "_WIDEST_MERGE", 3)
    x = np.random.default_rng(4).integers(0, 50, 1100)
    indices = stable_order(x, True)[:40]
    assert_same(wmd.top_k(chunked(x, range(0, 1100, 100), False), 40), [x[indices], indices])


LENGTH = 120_000
SHAPES = {
    "equal": lambda rng: np.full(LENGTH, 7),
    "two values": lambda rng: rng.random(LENGTH) < 0.01,
    "zipf": lambda rng: rng.zipf(1.5, LENGTH),
    "mostly NaN": lambda rng: np.where(rng.random(LENGTH) < 0.9, np.nan, rng.random(LENGTH)),
    "ascending": lambda rng: np.arange(LENGTH),
    "descending": lambda rng: -np.arange(LENGTH),
}
CUTS = {"even": range(15_000, LENGTH, 15_000), "uneven": [0, 3, 100, 100, 90_000, 91_000, 110_000]}


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_partitions_are_balanced(shape, cuts):
    lazy = chunked(SHAPES[shape](np.random.default_rng(5)), CUTS[cuts], known=False)
    np.testing.assert_allclose(chunk_sizes(wmd.sort(lazy)), LENGTH / 8, rtol=0.05)


@pytest.mark.parametrize("common", [np.nan, 0.5])
def test_many_distinct_keys_are_spread_over_partitions(common):
    rng = np.random.default_rng(6)
    lazy = chunked(np.where(rng.random(LENGTH) < 0.6, common, rng.random(LENGTH)), CUTS["uneven"])
    for keys in (wmd.unique_counts(lazy).values, wmd.group_by(lazy).keys[0]):
        sizes = chunk_sizes(keys)
        np.testing.assert_allclose(sizes, sum(sizes) / 8, rtol=0.05)


class RowsHeld(Callback):
    """The longest result of any task, and the most rows that the inputs of one came to."""

    def __init__(self):
        super().__init__()
        self.made = self.taken = 0

    def _posttask(self, key, result, graph, state, worker):
        self.made = max(self.made, self.rows(result))

    def _pretask(self, key, graph, state):
        inputs = (state["cache"][each] for each in state["dependencies"][key])
        self.taken = max(self.taken, sum(map(self.rows, inputs)))

    @staticmethod
    def rows(result):
        return max((x.size for x in arrays_in(result)), default=0)


@pytest.mark.parametrize("shape", ["equal", "mostly NaN", "ascending"])
@pytest.mark.parametrize(("fan_out", "most"), [(64, 1.25), (4, 1.5)], ids=["direct", "relayed"])
def test_no_task_holds_much_more_than_a_chunk(monkeypatch, fan_out, most, shape):
    monkeypatch.setattr(_exchange, "FAN_OUT", fan_out)
    x, chunk = SHAPES[shape](np.random.default_rng(7)), LENGTH // 16
    results, _ = every_function(x, da.from_array(x, chunk))
    with RowsHeld() as held:
        dask.persist(*results, optimize_graph=False)
    assert chunk <= held.made < most * chunk
    assert held.taken < most * chunk


def test_a_median_moves_one_partition():
    moved = []

    def note(key, result, *rest):
        if key[0].startswith("split-stage"):
            moved.append(len(result.rows[0]))

    x = np.random.default_rng(8).random(LENGTH + 1)
    with Callback(posttask=note), dask.config.set({"optimization.fuse.active": False}):
        assert wmd.quantile(da.from_array(x, 8000), 0.5).compute() == np.median(x)
    assert 0 < sum(moved) < 8000


def test_graphs_stay_small_at_a_thousand_chunks():
    x = da.empty(10**12, chunks=10**9)
    assert len(wmd.sort(x).dask) < 75_000
    for result in (wmd.top_k(x, 10).values, wmd.cumulative_sum(x), wmd.quantile(x, 0.5)):
        assert len(result.dask) < 10_000


def test_a_task_gives_the_same_bytes_each_time():
    x = skewed(np.random.default_rng(9), "float64", 3000)

    def run():
        results, made = every_function(x, da.from_array(x, 700))[0], {}
        with Callback(posttask=lambda key, result, *rest: made.update({key: result})):
            dask.compute(*results, optimize_graph=False)
        ours = set().union(*(result.dask for result in results))
        return {key: [a.tobytes() for a in arrays_in(made[key])] for key in ours & set(made)}

    first = run()
    assert len(first) > 100
    assert run() == first


def test_calls_that_differ_share_no_task():
    x = da.arange(10, chunks=4)
    calls = [
        *(
            wmd.sort(x, **o)
            for o in ({}, {"descending": True}, {"bits": (0, 1)}, {"partitions": 2})
        ),
        *(wmd.top_k(x, k, lowest=low).values for k, low in ((1, False), (2, False), (2, True))),
        *(wmd.quantile(x, q) for q in (0.5, [0.5], 0.25)),
        *(wmd.quantile(x, 0.5, **o) for o in ({"method": "lower"}, {"skip_nan": True})),
        *(wmd.cumulative_sum(x, **o) for o in ({}, {"dtype": "i1"}, {"include_initial": True})),
        *(wmd.group_by(x, [(op, x)]).aggregates[0] for op in ("min", "max")),
    ]
    for a, b in itertools.combinations(calls, 2):
        assert set(a.dask) & set(b.dask) == set(x.dask)


def test_several_axes_and_other_byte_orders():
    x = np.random.default_rng(10).integers(0, 999, (30, 40)).astype(">i4")
    lazy = da.from_array(x, (7, 11))
    found = [wmd.sort(lazy, axis=None), wmd.cumulative_sum(lazy), wmd.quantile(lazy, 0.3)]
    assert_same(found, [np.sort(x, None).astype(np.int32), np.cumsum(x), np.quantile(x, 0.3)])


def test_a_graph_is_built_without_a_daemon_and_a_task_says_where_it_found_none(tmp_path):
    program = f"""
        import os, socket, dask.array as da, warpmill.dask as wmd
        os.environ["WARPMILL_ADDRESS"] = {str(tmp_path)!r}
        x = da.arange(100_000, chunks=30_000)
        wmd.top_k(x, 3), wmd.unique_counts(x), wmd.cumulative_sum(x), wmd.quantile(x, 0.5)
        wmd.group_by(x, [("mean", x)])
        ordered = wmd.sort(x)
        try:
            ordered.compute()
        except wm.UnavailableError as error:
            print(error, socket.gethostname() in error.__notes__[0])
    """
    output = run_python(program)
    assert str(tmp_path) in output
    assert output.endswith("True\n")


def test_only_the_extra_needs_dask():
    program = """
        import sys
        assert "dask" not in sys.modules
        sys.modules["dask"] = None
        print(wm.sort([2, 1]).tolist())
        try:
            import warpmill.dask
        except ImportError as error:
            print(error)
    """
    result, message = run_python(program).splitlines()
    assert result == "[1, 2]"
    assert "warpmill[dask]" in message


X = da.arange(10, chunks=4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: wmd.sort(np.arange(3)), TypeError, "takes Dask arrays, not a ndarray"),
        (lambda: wmd.sort(X.astype(complex)), TypeError, "complex numbers"),
        (lambda: wmd.sort(X.reshape(2, 5)), ValueError, r"shape \(2, 5\)"),
        (lambda: wmd.sort(X, axis=1), ValueError, "out of bounds"),
        (lambda: wmd.sort(X, partitions=0), ValueError, "partitions: 0"),
        (lambda: wmd.top_k(X, -1), ValueError, "k: -1"),
        (lambda: wmd.quantile(X, [0.5, 1.5]), ValueError, "1.5 does not"),
        (lambda: wmd.quantile(X, np.nan), ValueError, "nan does not"),
        (lambda: wmd.quantile(X, X / 10), TypeError, "compute them first"),
        (lambda: wmd.quantile(X, 0.5, method="hazen"), ValueError, "not one of"),
        (lambda: wmd.quantile(X.astype("M8[s]"), 0.5), TypeError, "ticks"),
        (lambda: wmd.quantile(X[X < 0], 0.5).compute(), wm.InvalidArgumentError, "empty"),
        (lambda: wmd.cumulative_sum(X.astype("M8[s]")), TypeError, "ticks"),
        (lambda: wmd.group_by([]), ValueError, "at least one"),
        (lambda: wmd.group_by(X, ["sum"]), ValueError, "needs an array"),
        (lambda: wmd.group_by(X, [("median", X)]), ValueError, "not one of"),
        (lambda: wmd.group_by(X, [("mean", X, "f4")]), ValueError, "takes no dtype"),
        (lambda: wmd.group_by([X, X[1:]]), ValueError, "10 and 9 elements"),
        (lambda: wmd.group_by([X[X > 0], X.rechunk(5)]), ValueError, "compute_chunk_sizes"),
        (lambda: wmd.group_by([X[X > 0], X[X < 9]]).keys[0].compute(), ValueError, "length|elem"),
        (lambda: wmd.sort(da.ma.masked_less(X, 1)).compute(), ValueError, "masked"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message) as raised:
        call()
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args
