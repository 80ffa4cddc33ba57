"""What may be passed as an array, and when it is read."""

import datetime
from collections import deque

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import warpmill as wm
from checks import assert_same

DAYS = np.array(["2021-03-04", "NaT", "1960-01-01"], "M8[us]")
HIDDEN_NULL = pa.DictionaryArray.from_arrays([0, 1], [1, None])


class Tensor:
    """Speaks nothing but DLPack."""

    def __init__(self, array, device=1):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ([3, 1.5], [3, 1.5]),
        (range(3), [0, 1, 2]),
        ([[True], [False]], [[True], [False]]),
        (np.float16(1.5), np.float16(1.5)),
        (2**63, np.uint64(2**63)),
        (np.ma.array([1, 2], mask=False), [1, 2]),
        (np.frombuffer(b"\0\1\0\2\0", "i2", offset=1), np.int16([1, 2])),
        (pd.Series([2.5, np.nan], index=[5, 3]), [2.5, np.nan]),
        (pd.Series([2, 1], dtype="Int16"), np.int16([2, 1])),
        (pd.Series([2, 1], dtype="category"), [2, 1]),
        (pd.Series([2, 1], dtype="int64[pyarrow]"), [2, 1]),
        (pd.Series(DAYS), DAYS),
        (pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+5"), DAYS),
        (pd.DataFrame({"a": [1, 2], "b": [3, 4]}), [[1, 3], [2, 4]]),
        (pa.array([None, 4, 5]).slice(1), [4, 5]),
        (pa.array([True, False]), [True, False]),
        (pa.chunked_array([[1], [2, 3]]), [1, 2, 3]),
        (pa.array(DAYS[::2]), DAYS[::2]),
        (HIDDEN_NULL[:1], [1]),
        (pc.run_end_encode(pa.array([None, 1, 1]))[1:], [1, 1]),
        (pd.NaT, np.datetime64("NaT", "s")),
        (Tensor(np.arange(6)[::2]), [0, 2, 4]),
        (datetime.date(2021, 3, 4), np.datetime64("2021-03-04")),
    ],
)
def test_takes(source, expected):
    assert_same(wm.asarray(source), expected)


def test_takes_bfloat16():
    x = np.array([2.5, -1, 256], pytest.importorskip("ml_dtypes").bfloat16)
    assert_same(wm.sort(x), x[[1, 0, 2]])
    assert_same(wm.max(x).astype("f4"), np.float32(256))


@pytest.mark.parametrize(
    "source",
    [
        np.ma.array([1, 2], mask=[0, 1]),
        [np.ma.array([1, 2], mask=[0, 1])],
        deque([np.ma.array([1, 2], mask=[0, 1])]),
        [1.0, np.ma.masked],
        pd.Series([1, None], dtype="Int64"),
        pd.Series([1, None], dtype="category"),
        pd.Series([1.0, None], dtype="float64[pyarrow]"),
        pd.array([True, None]),
        pd.DataFrame({"a": pd.array([1, None])}),
        pa.array([1, None]),
        pa.chunked_array([[1.0], [None]]),
        HIDDEN_NULL,
        pa.chunked_array([HIDDEN_NULL]),
        pa.table({"a": HIDDEN_NULL}),
        pd.Series(pd.arrays.ArrowExtensionArray(HIDDEN_NULL)),
        pc.run_end_encode(pa.array([1, 1, None])),
        pa.ExtensionArray.from_storage(pa.opaque(HIDDEN_NULL.type, "a", "b"), HIDDEN_NULL),
        [1, None],
        [1, pd.NA],
        pa.table({"a": [1, None]}),
    ],
)
def test_refuses_missing_values(source):
    with pytest.raises(ValueError, match=r"1 of the values .* null or masked"):
        wm.sum(source)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (["a", "b"], "strings"),
        (np.array([b"a"]), "byte strings"),
        (pd.Series(["a"]), "objects"),
        (pa.array(["a"]), "objects"),
        ([1, object()], "objects"),
        ([1j], "complex"),
        (np.zeros(1, "i4,i4"), "records"),
        (Tensor(np.arange(3), device=2), "device's memory"),
    ],
)
def test_refuses_by_name(source, name):
    with pytest.raises(TypeError, match=name):
        wm.sort(source)


@pytest.mark.parametrize("make", [list, np.array, pd.Series])
def test_a_dtype_does_not_turn_none_into_a_value(make):
    with pytest.raises(ValueError, match="null or masked"):
        wm.asarray(make([True, None]), dtype=bool)


def test_a_list_must_fit_its_dtype():
    with pytest.raises(OverflowError):
        wm.asarray([1, 300], dtype="int8")


@pytest.mark.parametrize("layout", [np.ravel, np.transpose, lambda x: x[::-1, ::2], lambda x: x])
@pytest.mark.parametrize("order", "<>")
def test_a_large_array_of_any_layout_is_copied_in_pieces(layout, order):
    x = layout(np.arange(3 * 400_001, dtype=f"{order}i8").reshape(3, -1))
    assert_same(wm.asarray(x), x.astype("i8"))


@pytest.mark.parametrize("n", [3, 100_000])
def test_an_array_is_read_when_it_is_passed(n):
    for x in (np.ones(n, "i8"), wm.ones(n, dtype="i8").numpy()):
        total = wm.sum(x)
        x[:] = 2
        assert total.item() == n


@pytest.mark.parametrize("n", [4, 100_000])
def test_a_buffer_is_read_when_the_job_runs(n):
    buffer = wm.empty(n, "int64")
    totals = wm.sum(buffer), wm.sum(buffer[1:]), wm.sum(buffer[::2])
    for value in (1, 2):
        buffer[:] = value
        assert wm.compute(*totals) == (value * n, value * (n - 1), value * n // 2)
