"""The binary formats, and how an output file is replaced."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("dtype", ["?", ">i2", "u8", "f2", ">f8", "M8[D]", "m8[s]"])
def test_npy_keeps_its_type_and_is_read_flat(shell, dtype):
    x = np.asfortranarray(np.array([[3, 0, 1], [2, 5, 0]]).astype(dtype))
    np.save("x.npy", x)
    shell.text("sort x.npy -o x.npy")
    expected = np.sort(x, axis=None).astype(x.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.load("x.npy"), expected, strict=True)


def test_nan_and_nat_are_missing(shell):
    records = [("NaT", np.inf), ("2024-01-02", np.nan), ("1960-01-01", 1)]
    np.save("x.npy", np.array(records, [("day", "M8[D]"), ("x", "f4")]))
    assert shell.rows("sort x.npy --by day") == [
        {"day": "1960-01-01", "x": 1},
        {"day": "2024-01-02", "x": None},
        {"day": None, "x": "Infinity"},
    ]
    assert shell.column("select x.npy --where 'day < 1960-01-01T12'", "x") == [1]


def test_a_time_past_the_range_of_the_column_still_compares(shell):
    np.save("x.npy", np.array(["2020-01-01", "NaT", "1960-01-01"], "M8[ns]"))
    counts = {"< 9999-01-01": 2, "> 9999-01-01": 0, "> 1000-01-01": 2, "= 2020": 1}
    for condition, count in counts.items():
        assert len(shell.rows(f"select x.npy --where 'value {condition}'")) == count
    assert "is missing" in shell.error("select x.npy --where 'value != NaT'")


def test_narrow_floats_are_summed_wide(shell):
    np.save("x.npy", np.full(3, 60000, "f2"))
    assert shell.text("reduce x.npy --sum") == "180000.0\n"


def test_raw_numbers(shell):
    np.array([1.5, np.nan, 4.5]).tofile("x.f64")
    summary = "count_value,sum_value,mean_value,min_value,max_value\n2,6.0,3.0,1.5,4.5\n"
    assert shell.text("reduce x.f64 --raw float64") == summary
    Path("x.f64").write_bytes(bytes(9))
    assert "9 bytes" in shell.error("reduce x.f64 --raw float64")


def test_pickles_are_refused(shell):
    np.save("x.npy", np.array([[1], [2, 3]], object))
    Path("x.csv").write_bytes(pickle.dumps([1, 2]))
    assert "pickle" in shell.error("sort x.npy")
    assert "pickle" in shell.error("sort x.csv")


@pytest.mark.parametrize("suffix", ["npy", "parquet", "arrow"])
def test_truncated_files_are_refused(shell, suffix):
    pytest.importorskip("pyarrow")
    np.save("x.npy", np.arange(1000))
    shell.text(f"sort x.npy -o cut.{suffix}")
    for size in (os.path.getsize(f"cut.{suffix}") - 9, 40, 3):
        os.truncate(f"cut.{suffix}", size)
        assert f"cut.{suffix} is truncated" in shell.error(f"sort cut.{suffix}")


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_types_and_metadata_survive(shell, suffix):
    pa = pytest.importorskip("pyarrow")
    columns = {
        "key": pa.array(["b", "a"], pa.string_view()),
        "time": pa.array([1, None], pa.timestamp("ns", "UTC")),
        "list": pa.array([[1, None], []], pa.list_(pa.field("element", pa.int16()))),
        "tags": pa.array([["x"], None], pa.large_list(pa.field("element", pa.string_view()))),
        "id": pa.array([bytes(16), b"\xff" * 16], pa.uuid()),
    }
    table = pa.table(columns, metadata={"origin": "test"})
    with pa.ipc.new_stream("t.arrows", table.schema) as stream:
        stream.write_table(table)
    shell.text(f"sort t.arrows --by key -o t.{suffix}")
    shell.text(f"sort t.{suffix} --by id -o back.arrow")
    back = pa.ipc.open_file("back.arrow").read_all()
    assert back.equals(table)
    assert back.schema.metadata == table.schema.metadata
    assert shell.rows("top back.arrow --by key -k 1 --columns key,time,list,id") == [
        {"key": "b", "time": "1970-01-01 00:00:00.000000001Z", "list": [1, None], "id": "00" * 16}
    ]
    assert "no order" in shell.error("sort back.arrow --by list")


def test_replacing_keeps_links_and_permissions(shell):
    np.save("x.npy", [2, 1])
    os.chmod("x.npy", 0o640)
    os.symlink("x.npy", "link.npy")
    with open("x.npy", "rb") as reader:
        shell.text("sort link.npy -o link.npy")
        assert np.load(reader).tolist() == [2, 1]
    assert np.load("x.npy").tolist() == [1, 2]
    assert os.stat("x.npy").st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["link.npy", "x.npy"]


def test_a_failed_write_leaves_the_old_file(shell, save):
    save("n,word\n1,a\nNA,b\n")
    Path("out.npy").write_text("old")
    assert "missing values" in shell.error("sort t.csv --by n -o out.npy")
    assert Path("out.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["out.npy", "t.csv"]
