"""CSV as people save it: the same answer, or a line that names the cause."""

import datetime
import decimal
from pathlib import Path

import pytest

SALES = "city,amount\nOslo,10.5\nBern,NA\nOslo,2\nBern,9\n"
TOTALS = [{"city": "Bern", "sum_amount": 9}, {"city": "Oslo", "sum_amount": 12.5}]
GROUP = "group t.csv --by city --sum amount"


@pytest.mark.parametrize(
    "content",
    [
        SALES,
        SALES.replace(",", ";"),
        SALES.replace(",", "\t"),
        SALES.replace("\n", "\r\n"),
        SALES.replace("\n", ",\n"),
        SALES.replace("Oslo,2", " Oslo , 2e0 "),
        SALES.replace("NA", ""),
        "\ufeff" + SALES,
        "\n" + SALES.replace("2\n", "2\n\n  \n") + ",\n\n",
        SALES.rstrip(),
    ],
)
def test_the_same_answer(shell, save, content):
    save(content)
    assert shell.rows(GROUP) == TOTALS


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        ("Sales\n\n" + SALES, "--skip 2", "--skip 2"),
        ("Sales,\n,\n" + SALES, "title", "--skip 2"),
        (SALES + "Total,21.5\n", "--footer 1", "--footer 1"),
        (SALES.replace("NA", "n/a"), "row 2 has 'n/a'; pass --missing 'n/a'", "--missing n/a"),
        (SALES.replace(",", ";").replace(".", ","), "'10,5'; pass --decimal ,", "--decimal ,"),
        (SALES.encode("utf-16"), "--encoding", "--encoding utf-16"),
        (SALES.replace("NA", "é").encode("cp1252"), "line 3", "--encoding cp1252 --missing é"),
        (SALES.replace(",", ":"), "there are 'city:amount'", "--delimiter :"),
    ],
)
def test_a_message_with_the_remedy(shell, save, content, message, remedy):
    save(content)
    assert message in shell.error(GROUP)
    assert shell.rows(f"{GROUP} {remedy}") == TOTALS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (SALES + "Osl", "fewer at line 6, 'Osl'"),
        (SALES + "a,1,2\n" * 9, "more at line 6"),
        (SALES.replace("Bern,NA", 'Bern,"NA'), "quote that never closes"),
        (SALES.replace("2\n", "2\r\n"), "line end"),
        (SALES.replace("10.5", '"1,000.5"'), "'1,000.5'"),
        (SALES.replace("city", "amount"), "no column 'city'"),
        (SALES.removeprefix("city,amount\n"), "--no-header"),
    ],
)
def test_a_broken_file(shell, save, content, message):
    save(content)
    assert message in shell.error(GROUP)


def test_sorting_keeps_each_line(shell, save):
    lines = [
        "key;;id;long;when;note;note\n",
        "1.50;a;007;18446744073709551617;01/02/2024;'x';=1+1\n",
        '2e0;b;+4712;1;2024-01-02T03:04:05+01:00;"a;""b""\nc"; NA \n',
        '10;;0x1F;1.10;NA;"";\x1b[31m\n',
        'NA;"#1";;;;x y;\\\n',
    ]
    save("".join(lines[:1] + lines[:0:-1]))
    assert shell.text("sort t.csv --by key --header") == "".join(lines)


def test_a_typed_output_loses_nothing(shell, save):
    pq = pytest.importorskip("pyarrow.parquet")
    save(
        "n,zip,long,x,day,time,local,word\n"
        "2,01234,20000000000000000001,1.5,2024-02-29,2024-01-01T02:00:00+01:00,1/2/24,a\n"
        "NA,99999,1,,NA,NA,3/4/24,NA\n"
    )
    shell.text("sort t.csv --by n -o t.parquet")
    assert pq.read_table("t.parquet").to_pydict() == {
        "n": [2, None],
        "zip": ["01234", "99999"],
        "long": [decimal.Decimal(20000000000000000001), 1],
        "x": [1.5, None],
        "day": [datetime.date(2024, 2, 29), None],
        "time": [datetime.datetime(2024, 1, 1, 1, tzinfo=datetime.UTC), None],
        "local": ["1/2/24", "3/4/24"],
        "word": ["a", None],
    }


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (["-3", "9", "10", "NA"], ""),
        ([str(10**20 - 1), str(10**20), str(10**20 + 1)], ""),
        (["09", "10", "100"], ""),
        (["2024-01-01T02:00:00+05:00", "2024-01-01T01:00:00Z"], ""),
        (["2023-12", "2024-01"], ""),
        (["02/01/2024", "01/02/2024"], "--date-format %d/%m/%Y"),
        (["10", "9"], "--text key"),
        (["MX", "NA", "NO"], "--missing ''"),
    ],
)
def test_order(shell, save, cells, flags):
    save("\n".join(["key", *reversed(cells)]))
    assert shell.text(f"sort t.csv {flags}").split() == ["key", *cells]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["02/01/2024", "01/02/2024"], "--date-format"),
        (["1 Feb 2024", "2 Jan 2024"], "--date-format"),
        (["9 kg", "10 kg"], "'9 kg'"),
        (["none"] * 2000 + ["10", "9"], "--missing 'none'"),
        (["7", "007"], "two ways"),
        (["1"] * 30_000 + ["oops"], "row 30,001 has 'oops'"),
    ],
)
def test_doubtful_keys_are_not_sorted_as_text(shell, save, cells, message):
    save("\n".join(["key", *cells]))
    assert message in shell.error("sort t.csv")


def test_names_and_keys_match_however_they_were_typed(shell, save):
    save("City ,n\nGen\u00e8ve,1\nGene\u0300ve,2\n")
    assert shell.column("group t.csv --by city --sum n", "sum_n") == [3]


def test_a_row_that_looks_like_a_comment_is_a_row(shell, save):
    save("a,b\n#1,2\n3,4\n#5,6\n")
    assert shell.rows("reduce t.csv --sum b") == [{"sum_b": 12}]


def test_a_header_alone_is_a_table(shell, save):
    save("a,b\n")
    assert shell.text("select t.csv --where a=x") == "a,b\n"


def test_bare_numbers_have_no_header(shell, save):
    save("3\n1\n2\n")
    assert shell.text("scan t.csv") == "3\n4\n6\n"
    assert shell.text("reduce t.csv --max") == "3\n"


def test_computed_numbers_use_the_decimal_mark_of_the_input(shell, save):
    save("a;b\n1,5;x.y\n")
    assert shell.text("scan t.csv --sum a --decimal ,") == "a;b;sum_a\n1,5;x.y;1,5\n"


def test_a_path_is_only_a_path(shell, save):
    save("a\n1\n", "k=v/t1.csv")
    save("a\n2\n", "k=v/t[1].csv")
    assert shell.rows("sort k=v/t[1].csv") == [{"a": 2}]


def test_the_name_of_the_output_picks_tabs_or_commas(shell, save):
    save("a,b\nx,1\n")
    shell.text("sort t.csv --by a -o t.tsv")
    shell.text("sort t.tsv --by a -o u.csv")
    assert Path("t.tsv").read_text() == "a\tb\nx\t1\n"
    assert Path("u.csv").read_text() == "a,b\nx,1\n"


def test_formulas_from_a_typed_file_need_a_decision(shell, save):
    save("n,note\n-1e3,=1+1\n2,-3\n3,@SUM(A1)\n")
    shell.text("sort t.csv --by n -o t.parquet")
    assert "'=1+1'" in shell.error("sort t.parquet --by n")
    for choice, mark in [("keep", ""), ("escape", "'")]:
        expected = f"n,note\n-1000,{mark}=1+1\n2,-3\n3,{mark}@SUM(A1)\n"
        assert shell.text(f"sort t.parquet --by n --formulas {choice}") == expected
