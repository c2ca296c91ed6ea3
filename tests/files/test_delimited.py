import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, strategies as st

from silvics.files import read_dataset

CLEAN = """city,size,count,class
Zürich,1.5,1200,yes
Orléans,-2.25,7,no
Zürich,,35,no
Orléans,4.75,2500,yes
Zürich,0.5,35,yes
Orléans,3.5,7,no
"""
HEADER, BODY = CLEAN.split("\n", 1)
HEADER += "\n"


def assert_is_clean(data):
    assert data.X.iloc[:, 0].tolist() == ["Zürich", "Orléans"] * 3
    assert data.X.iloc[:, 1].fillna(99).tolist() == [1.5, -2.25, 99, 4.75, 0.5, 3.5]
    assert data.X.iloc[:, 2].tolist() == [1200, 7, 35, 2500, 35, 7]
    assert data.y.tolist() == ["yes", "no", "no", "yes", "yes", "no"]
    assert data.X.shape == (6, 3)


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "uneven tabs": CLEAN.replace(",,", ",?,").replace(",", "\t").replace("\t7", "\t\t7"),
    "space after commas": CLEAN.replace(",", ", "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("2500", "2.500"),
    "thousands spaces": GERMAN.replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,6\n" + CLEAN,
    "comments": "# from the lab\n# second try\n" + CLEAN + "# end\n",
    "sep line": "sep=;\n" + GERMAN,
    "groups of columns": "Place,Measures,,Outcome\n" + CLEAN,
    "units": HEADER + ",cm,-,\n" + BODY,
    "one dash for units": HEADER + "-,,,\n" + BODY,
    "dashes for units": HEADER + "-,-,-,-\n" + BODY,
    "bracketed dashes for units": HEADER + "[-],,,(-)\n" + BODY,
    "line break in a name": CLEAN.replace("size", '"size\n(cm)"'),
    "blank rows": CLEAN.replace("no\n", "no\n\n  \n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on the header": HEADER.replace("\n", ",\n") + BODY,
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "totals": CLEAN + "Total,8,3784,6\n",
    "totals and a footnote": CLEAN + "Total,8,3784,6\nSource: ONS,,,\n",
    "totals and a bare footnote": CLEAN + "Total,8,3784,6\n\nSource: ONS\n",
    "header again": CLEAN.replace("Zürich,0.5", HEADER + "Zürich,0.5"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "no header": BODY,
    "no header, title": "Survey\n" + BODY,
    "no header, decimal commas": GERMAN.split("\n", 1)[1],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    assert_is_clean(read(FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_are_decoded(write, encoding):
    data = read_dataset(write(CLEAN, encoding=encoding))
    assert_is_clean(data)
    assert data.X.columns[0] == "city"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_at_the_end_of_a_large_file_is_decoded(write, encoding):
    text = "a,class\n" + f"1,{'p' * 500}\n" * 5000 + "2,é\n"
    assert read_dataset(write(text, encoding=encoding)).y.iloc[-1] == "é"


def test_past_the_first_four_mebibytes_an_accent_is_decoded_or_refused_but_never_garbled(write):
    text = "a,class\n" + f"1,{'p' * 500}\n" * 9000 + "2,é\n"
    for encoding in ("utf-8", "utf-16", "utf-16-be"):
        marked = "\ufeff" * (encoding == "utf-16-be") + text
        assert read_dataset(write(marked, encoding=encoding)).y.iloc[-1] == "é"
    with pytest.raises(ValueError, match="Name its encoding with encoding="):
        read_dataset(write(text, encoding="cp1252"))


def test_a_first_row_of_dashes_is_data_where_the_dash_is_a_value(read):
    assert read("a,b,class\n-,-,-\n+,-,+\n-,+,+\n").y.tolist() == ["-", "+", "+"]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("gbk", ["北京", "上海", "广州"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("cp1254", ["İstanbul", "Muğla", "Eskişehir"]),
        ("cp932", ["東京", "大阪", "札幌"]),
        ("euc-jp", ["東京", "大阪", "さいたま"]),
        ("koi8-r", ["Москва", "Казань", "Омск"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("iso8859-2", ["Plzeň", "České Budějovice", "Žďár"]),
        ("cp1257", ["Šiauliai", "Klaipėda", "Panevėžys"]),
        ("cp1252", ["King’s Lynn", "Bath", "Leeds"]),
    ],
)
def test_other_code_pages_are_decoded_and_that_is_said(write, encoding, towns):
    text = "a,class\n" + "".join(f"1,{town}\n" for town in towns) * 3
    data = read_dataset(write(text, encoding=encoding))
    assert data.y.tolist() == towns * 3
    assert f"as in {towns[0]!r} (encoding=" in data.describe()


def test_any_other_encoding_can_be_named(write):
    path = write("a,class\n1,да\n2,нет\n", encoding="koi8-r")
    assert read_dataset(path, encoding="koi8-r").y.tolist() == ["да", "нет"]


def test_ditto_marks_do_not_join_rows(read):
    rows = "".join(f"{'North' if at % 5 == 0 else chr(34)}\t{at % 7}\tp\n" for at in range(30))
    assert read("site\tx\tclass\n" + rows).X["x"].tolist() == [at % 7 for at in range(30)]


def test_a_quote_that_takes_in_whole_rows_is_refused(read):
    with pytest.raises(ValueError, match="line 3 opens a quote"):
        read('part\tx\tclass\nnut\t1\tp\n"Big\t2\tq\npipe 5"\t3\tp\nnut\t4\tq\n')


def test_a_header_that_returns_with_its_byte_order_mark_is_no_class(read):
    half = "\ufeffa,b,class\n" + "x,u,p\ny,v,q\n" * 10
    assert read(half * 2).y.tolist() == ["p", "q"] * 20


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_rs_row_names_have_no_header(read, separator):
    text = '"size" "kind" "class"\n"1" 1.5 "a" "p"\n"2" NA "b" "q"\n"3" 2.5 "a" "p"\n'
    data = read(text.replace(" ", separator))
    assert (list(data.X), data.y.tolist()) == (["size", "kind"], ["p", "q", "p"])


def test_subtotals_do_not_become_a_class(read):
    with pytest.raises(ValueError, match="line 4 has 'Total' in column 'region'"):
        read("region,x,class\n" + "N,1,1\nS,2,1\nTotal,3,2\nN,1,0\n" * 2)


def test_oranges_prefixes_give_the_types_and_the_roles(read):
    data = read("C#a\tmS#n\tcD#k\tD#z\n1\tx\tp\t1\n2\ty\tq\t2\n", "data.tab")
    assert (data.X.to_dict("list"), data.y.name) == ({"a": [1, 2], "z": ["1", "2"]}, "k")


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("weight", ["w#w", "wC#w", "Cw#w"])
def test_an_orange_prefix_may_give_a_role_alone(read, separator, weight):
    text = f"c#kind,m#size,{weight},a\np,1,2,0.5\nq,2,3,1.5\n".replace(",", separator)
    data = read(text)
    assert (list(data.X), data.y.name, data.weights.tolist()) == (["a"], "kind", [2, 3])


def test_a_name_that_only_ends_in_a_hash_is_no_orange_prefix(read):
    assert list(read("C#,C# years,class\n1,2,p\n0,3,q\n").X) == ["C#", "C# years"]


def test_oranges_flags_may_hold_spaces_and_its_gaps_hold_in_discrete_columns(read):
    header = "kind\ttorque\tcoat\nd\tc\td\nclass by=a\\ vet\tunit=kg\\ m\t\n"
    data = read(header + "p\t07\tNA\nq\t12\tfur\nNA\t3\tfur\np\t4\t~\n", "data.tab")
    assert (data.y.tolist(), data.X["torque"].tolist()) == (["p", "q", "p"], [7, 12, 4])
    assert data.X["coat"].isna().tolist() == [True, False, True]


def test_c45_comments_run_from_a_bar_to_the_end_of_the_line(read):
    text = "|1x3 Cross validator, second run\n" + BODY.replace("no\n", "no | checked, twice\n")
    assert_is_clean(read(text, "data.test"))


ORANGE = "name\tlegs\tsize\tw\ttype\tcoat\n{}\nmeta\t\t\tweight\tclass\t\n"


@pytest.mark.parametrize(
    "types", ["text\td\tn\tc\td\td", "string\t2 4\tcontinuous\tc\tbig\\ cat bird\tdiscrete"]
)
def test_oranges_header_gives_the_types_and_the_roles(read, types):
    data = read(ORANGE.format(types) + "a\t4\t1.5\t2\tbig cat\t\nb\t2\t?\t1\tbird\tx\n", "zoo.tab")
    assert list(data.X) == ["legs", "size", "coat"]
    assert data.X["legs"].tolist() == ["4", "2"]
    assert (data.y.tolist(), data.weights.tolist()) == (["big cat", "bird"], [2, 1])


def test_gzipped_text_is_unpacked(read):
    data = read(gzip.compress(CLEAN.encode()), "towns.CSV.gz")
    assert_is_clean(data)
    assert data.name == "towns"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        ("a\n1\n2\n", "at least one other column"),
        (CLEAN.replace("4.75,", ""), "line 5 has 3 cells"),
        (CLEAN.replace("4.75", "4,75"), "line 5 has 5 cells"),
        (CLEAN + "Zürich,1", "line 8 has 2 cells"),
        (BODY.replace("1.5,", ""), "line 1 has 3 cells"),
        ("size,class\n1,5,a\n2,5,b\n3,5,a\n", "line 2 has 3 cells"),
        (CLEAN.replace("2500,", '2500,"'), "line 5 opens a quote"),
        (CLEAN + 'Zürich,1,2,"ye', "line 8 opens a quote"),
        (b"\0\1\2\0" * 50, "not text"),
    ],
)
def test_a_broken_file_is_refused_with_its_name_and_line(read, content, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read(content)


def test_line_numbers_count_blank_lines_and_line_breaks_far_into_a_file(read):
    rows = 'a,b,class\n1,"two\nlines",p\n\n' + "1.5,x,p\n2.5,y,q\n" * 10_000
    with pytest.raises(ValueError, match="line 20005 has 'oops' in column 'a'"):
        read(rows + "oops,x,p\n")


@pytest.mark.parametrize(
    "first", ["1.5,red,p", ",,p", "?,red,p", "1.5,,", "1.5,green,p", "NA,red,p", "9,red,r"]
)
def test_a_file_without_a_header_keeps_its_first_row(read, first):
    data = read(f"{first}\n" + "1.5,red,p\n2.5,blue,q\n" * 15)
    assert len(data.X) == 30 + bool(first.split(",")[-1])
    assert list(data.X) == ["column_1", "column_2"]


def test_a_header_is_told_from_data_when_all_cells_are_words(read):
    body = "sunny,hot,no\nrainy,hot,yes\nsunny,mild,yes\nrainy,mild,no\n"
    assert list(read("outlook,heat,play\n" + body).X) == ["outlook", "heat"]
    assert len(read(body).X) == 4


@pytest.mark.parametrize("first", ["400,410,variety", "1053,117,kind", "0,1,2", "oops,1.5,r"])
def test_a_first_row_that_may_be_either_is_refused_until_an_option_settles_it(read, first):
    text = f"{first}\n" + ("1.5,2.5,1\n3.5,1.5,2\n" if "0,1" in first else "1,2,p\n3,1,q\n") * 15
    with pytest.raises(ValueError, match=r"line 1 .* header=True or header=False"):
        read(text)
    assert len(read(text, header=True).X) == 30
    assert len(read(text, header=False, nominal=1).X) == 31


WORDS = st.text("ab ,;\"'\n\t|é", min_size=1, max_size=5).map(lambda word: f"w{word}w")


@given(
    st.lists(st.tuples(WORDS, st.integers(-99, 99), WORDS), min_size=2, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("a", "b", "class"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    data = read_dataset(path, nominal=["a", "class"])
    assert list(pd.concat([data.X, data.y], axis=1).itertuples(index=False, name=None)) == rows
