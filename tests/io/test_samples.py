import numpy as np
import pytest

from tnsearch import InputError, read_samples
from tnsearch.io.samples import write_samples


@pytest.fixture
def table(tmp_path):
    def parse(text, header=None):
        (tmp_path / "x.csv").write_bytes(text.encode())
        return read_samples(tmp_path / "x.csv", header)

    return parse


@pytest.mark.parametrize(
    "text",
    [
        "city,x\nSão Paulo,1.5\nOslo,2\n",
        "\ufeffcity;x;\r\nSa\u0303o\xa0Paulo;1,5;\r\n;;\r\nOslo;2;\r\n",
        'Survey 7\n\n"city"\t"x"\n São Paulo \t1.50\nOslo\t2.0',
        ",city,x\n0,São Paulo,1.5\n1,Oslo,2\n",
    ],
)
def test_the_same_table_saved_in_many_ways(table, text):
    read = table(text)
    assert (read.names, read.values.tolist()) == (("city", "x"), [["São Paulo", 1.5], ["Oslo", 2]])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("a,b\nyes,no\nno,no\n", ("a", "b"), 2),
        ("yes,no\nyes,no\nno,yes\n", None, 3),
        ("0,1,2\n0,1,1\n1,0,0\n0,0,1\n1,1,1\n", ("0", "1", "2"), 4),
        ("0,1,2\n0,1,2\n1,0,0\n", None, 3),
        ("0.5,1.5\n2.5,3.5\n", None, 2),
        ('a,b\nx,1\ny,"p; q"\ny,"p; q"\n', ("a", "b"), 3),
    ],
)
def test_the_header_is_told_from_the_cells(table, text, names, rows):
    read = table(text)
    assert (read.names, len(read.values)) == (names, rows)


def test_an_open_question_needs_an_answer(table):
    text = "2019,2021\n" + "0,1\n1,0\n" * 3
    with pytest.raises(InputError, match="line 1 may hold names or a sample"):
        table(text)
    assert table(text, True).names == ("2019", "2021")
    assert len(table(text, False).values) == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no samples"),
        ("a,b\n,1\nx,0\n", "line 2, column 1: the value is missing"),
        ("a,b\n0,1\nNA,0\nNA,1\n", "line 3, column 1: the value is missing"),
        ("0,1\n1,0\nTotal,1\n", "line 3, column 1: 'Total'"),
        ("#DIV/0!,1,1\n0,1,1\n1,0,0\n", "line 1, column 1: '#DIV/0!'"),
        ("0\n1,0\n0,1\n", "line 1 has 1 values"),
        ('a,b\n"1,095.86",1\n"2,001.5",0\n', "'1,095.86' is not a plain number"),
        ('a,b\n995.2,1\n"1,095.86",1\n"2,001.5",0\n', "line 3, column 1: '1,095.86'"),
        ("a,a\n0,1\n", "two columns have the name"),
    ],
)
def test_faults_are_named(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)


def test_a_repeated_header_is_no_sample(table):
    for header in (None, True):
        with pytest.raises(InputError, match="line 4 repeats the header"):
            table("a,b\n0,1\n1,0\na,b\n" + "1,1\n" * 10, header)


def test_likely_slips_are_pointed_out(table):
    with pytest.warns(UserWarning, match="'yes' and 'Yes' count as two"):
        table("a,b\nyes,1\nYes,0\n")


def test_text_stays_text_and_comes_back(table, tmp_path):
    first = table("=A1,b\n@x,-1\n+y,2\n")
    write_samples(tmp_path / "y.csv", first)
    assert (tmp_path / "y.csv").read_text() == "'=A1,b\n'@x,-1\n'+y,2\n"
    second = read_samples(tmp_path / "y.csv")
    assert (second.names, second.values.tolist()) == (first.names, first.values.tolist())


def test_array_files_keep_whole_numbers(tmp_path):
    np.save(tmp_path / "x.npy", np.eye(3, dtype=np.uint8))
    assert read_samples(tmp_path / "x.npy").values.dtype.kind == "i"


def test_a_long_table_of_every_kind_comes_back(table, tmp_path):
    rng = np.random.default_rng(0)
    columns = [rng.choice(["a", "b c"], 3000), rng.integers(-9, 9, 3000), rng.standard_normal(3000)]
    rows = [list(row) for row in zip(*[column.tolist() for column in columns], strict=True)]
    first = table("A title\nw,n,x\n" + "".join(f"{w} ,{n}, {x}\n" for w, n, x in rows))
    write_samples(tmp_path / "y.tsv", first)
    for read in (first, read_samples(tmp_path / "y.tsv")):
        assert (read.names, read.values.tolist()) == (("w", "n", "x"), rows)
