import math

import numpy as np
import pandas as pd
import pytest

from silvics.files import read_dataset, read_table


def table(features, labels="pq", name="x", separator=","):
    rows = [f"{cell}{separator}{labels[at % len(labels)]}\n" for at, cell in enumerate(features)]
    return f"{name}{separator}class\n" + "".join(rows)


def labelled(labels):
    return table([at % 3 + 0.5 for at in range(len(labels))], labels)


def test_na_and_none_are_words_among_words_and_missing_among_numbers(read):
    data = read("region,size,class\nNA,1,None\nEU,NA,Mild\n")
    assert data.X["region"].tolist() == ["NA", "EU"]
    assert data.X["size"].isna().tolist() == [False, True]
    assert data.y.tolist() == ["None", "Mild"]
    assert read("region,pain\nNA,None\nEU,Mild\n").y.tolist() == ["None", "Mild"]


def test_the_target_is_the_column_so_named_else_the_last(read):
    assert read("a,Label,b\n1,p,2\n3,q,4\n").y.name == "Label"
    assert read("a,b,c\n1,2,p\n3,4,q\n").y.name == "c"
    assert read("a,b,c\n1,p,2\n3,q,4\n", drop="c").y.name == "b"
    with pytest.raises(ValueError, match=r"'class', 'label' may be the target.*target="):
        read("a,class,label\n1,p,0\n2,q,1\n")


@pytest.mark.parametrize("target", ["Blood type", "blood_type", 2, "2", np.int64(2)])
def test_a_column_is_given_by_name_or_position(read, target):
    assert read("a,Blood type,c\n1,p,2\n3,q,4\n", target=target).y.tolist() == ["p", "q"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "z"}, "target='z' is not one of its columns.*'a', 'b', 'c'"),
        ({"drop": [0]}, "position from 1 to 3"),
        ({"target": "a", "drop": "a,b"}, "is the target"),
        ({"nominal": "a", "numeric": 1}, "cannot be both"),
        ({"decimal": ";"}, "decimal= takes"),
        ({"encoding": "klingon"}, "cannot be read as klingon"),
    ],
)
def test_a_wrong_option_is_refused(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("a,b,c\n1,2,p\n3,4,q\n", **options)


def test_a_misspelled_option_is_refused(read):
    with pytest.raises(TypeError, match="'traget'"):
        read("a,b\n1,p\n", traget="a")


def test_two_columns_of_one_name_are_refused(read):
    with pytest.raises(ValueError, match="columns 1 and 2 are both named 'a'"):
        read("a,a,class\n1,2,p\n3,4,q\n")


def test_one_line_says_what_was_read(read):
    data = read("a,b,who,class\n1,x,ann,p\n?,y,bob,q\n3,,ann,p\n4,x,cy,\n", group="who")
    assert data.describe() == (
        "data: 3 rows, 2 features (1 numeric, 1 nominal), target 'class' with 2 classes, "
        "2 missing cells, 2 groups by 'who'; dropped 1 row with no label"
    )
    assert data.groups.tolist() == ["ann", "bob", "ann"]


def test_a_stray_word_among_numbers_is_refused_until_an_option_settles_it(read):
    text = table([1.5, 2.5, "lost", 4.5, "inf"])
    with pytest.raises(ValueError, match=r"line 4 has 'lost' in column 'x'.*numeric=.*nominal="):
        read(text)
    assert read(text, numeric="x").X["x"].fillna(0).tolist() == [1.5, 2.5, 0, 4.5, math.inf]
    assert read(text, nominal="x").X["x"].tolist() == ["1.5", "2.5", "lost", "4.5", "inf"]


def test_codes_with_words_are_levels_as_written_however_late_the_words_come(read):
    codes = ["02"] * 600 + ["5more"] * 200
    assert read(table(codes)).X["x"].tolist() == codes


@pytest.mark.parametrize("form", ["${}", "{} kg", "{}%", "{}°C"])
def test_a_unit_shared_by_a_column_is_taken_off(read, form):
    assert read(table(map(form.format, [1.5, 20, 3]))).X["x"].tolist() == [1.5, 20, 3]


def test_a_first_row_of_data_with_stray_words_is_not_taken_for_units(read):
    with pytest.raises(ValueError, match="line 2 has 'lost'"):
        read("a,b,class\nlost,gone,p\n1,2,q\n2,3,q\n3,4,p\n")


def test_a_number_in_another_unit_is_refused(read):
    with pytest.raises(ValueError, match="line 5 has '300 g'"):
        read(table(["1.5 kg", "2 kg", "3 kg", "300 g"]))


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_may_group_thousands_is_refused_until_it_is_named(read, mark):
    text = table([f"1{mark}234", "950"], separator=";")
    with pytest.raises(ValueError, match=r"line 2 .*decimal="):
        read(text)
    assert read(text, decimal=mark).X["x"].tolist() == [1.234, 950]
    assert read(text, decimal=".,".replace(mark, "")).X["x"].tolist() == [1234, 950]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", '"%B %d, %Y"']
)
def test_dates_are_read_in_their_usual_spellings(read, form):
    dates = pd.to_datetime(["2024-02-01", "2024-01-31", "2023-12-05"])
    assert read(table(dates.strftime(form))).X["x"].tolist() == dates.tolist()


def test_dates_that_hide_their_order_are_refused_until_it_is_named(read):
    text = table(["01/02/2024", "03/04/2024"])
    with pytest.raises(ValueError, match=r"line 2 has '01/02/2024'.*day_first=True"):
        read(text)
    assert read(text, day_first=True).X["x"][0] == pd.Timestamp("2024-02-01")
    assert read(text, day_first=False).X["x"][0] == pd.Timestamp("2024-01-02")


def test_a_date_in_the_other_order_is_not_swapped(read):
    with pytest.raises(ValueError, match="line 5 has '31/01/2024'"):
        read(table(["01/31/2024", "02/15/2024", "03/01/2024", "31/01/2024"]))


def test_a_year_that_hides_its_century_is_refused_until_the_first_year_is_named(read):
    text = table(["13/03/58", "14/03/93", "15/03/04"])
    with pytest.raises(ValueError, match=r"line 2 has '13/03/58'.*first_year="):
        read(text)
    assert read(text, first_year=1930).X["x"].dt.year.tolist() == [1958, 1993, 2004]
    assert read(text, first_year=2000).X["x"].dt.year.tolist() == [2058, 2093, 2004]


def test_one_column_shows_the_order_of_dates_for_the_others(read):
    data = read("a,b,class\n01/02/2024,31/01/2024,p\n03/04/2024,01/01/2024,q\n")
    assert data.X["a"].dt.month.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2024-01-31T13:05:09.25Z", "2024-01-31 13:05:09.25"),
        ("2024-01-31 13:05+02:00", "2024-01-31 11:05"),
        ("2024-01-31 13:05:09 UTC", "2024-01-31 13:05:09"),
        ("1/31/2024 1:05 PM", "2024-01-31 13:05"),
        ("31-Jan-24", "2024-01-31"),
        ("Sept. 3 2024", "2024-09-03"),
    ],
)
def test_a_date_may_have_a_time_and_a_zone(read, text, moment):
    assert read(table([text, "2020-01-01"])).X["x"][0] == pd.Timestamp(moment)


def test_times_of_day_and_durations_are_seconds(read):
    data = read(table(["00:37", "1:05 pm", "26:00:30", "NA"]))
    assert data.X["x"].fillna(-1).tolist() == [2220, 47100, 93630, -1]


def test_minutes_among_hours_are_refused(read):
    with pytest.raises(ValueError, match="line 2 has '59:30'"):
        read(table(["59:30", "1:00:10"]))


def test_versions_are_not_taken_for_dates(read):
    text = table(["1.10.12", "2.11.10", "1.12.15"])
    with pytest.raises(ValueError, match=r"line 2 .*date or a version.*nominal='x'"):
        read(text)
    assert read(text, day_first=True).X["x"][0] == pd.Timestamp("2012-10-01")


@pytest.mark.parametrize("words", [["1", "1-", "2", "2-", "3", "3-"], ["1st", "21st", "31st"]])
def test_grades_and_ordinals_are_not_numbers(read, words):
    assert read(table(words * 5)).X["x"].tolist() == words * 5


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("before", [1, 400])
def test_a_point_before_three_digits_among_whole_numbers_is_refused(read, separator, before):
    text = table(["950"] * before + ["1.200", "12.500"], separator=separator)
    with pytest.raises(ValueError, match=rf"line {before + 2} has '1.200'.*decimal=','"):
        read(text)
    assert read(text, decimal=",").X["x"].tolist()[-3:] == [950, 1200, 12500]


def test_a_column_with_both_decimal_marks_is_refused(read):
    with pytest.raises(ValueError, match="line 4 has '3,5'"):
        read(table(["1.5", "2.5", "3,5"], separator=";"))


def test_na_in_the_target_is_missing_where_it_is_among_the_numbers(read):
    rows = "x,class\n" + '1.5,"yes"\n2.5,"no"\n' * 3 + "3.5,NA\n"
    assert read(rows).y.nunique() == 3
    assert read(rows + 'NA,"no"\n').y.tolist() == ["yes", "no"] * 3 + ["no"]
    with pytest.raises(ValueError, match=r"line 8 has 'NA'.*nominal='class'"):
        read(rows + "NA,NA\n" * 4)


SIDES = "w;size;sex;price\n1,5;1;f;1.200\n0;2;m;950\n2;3;f;\n1;4;m;2.500,5\n"


def test_side_columns_and_a_numeric_target_are_read_in_the_files_notation(read):
    data = read(SIDES, weight="w", extra="sex", regression=True)
    assert list(data.X) == ["size"]
    assert data.y.tolist() == [1200, 950, 2500.5]
    assert data.weights.tolist() == [1.5, 0, 1]
    assert data.extra["sex"].tolist() == ["f", "m", "m"]


@pytest.mark.parametrize("weight", ["-1", "", "inf", "heavy"])
def test_a_weight_is_a_number_from_zero_up(read, weight):
    with pytest.raises(ValueError, match=r"line 3 has .* column 'w'"):
        read(f"w,x,class\n1,1,p\n{weight},2,q\n", weight="w")


def test_true_and_false_are_booleans_in_any_case(read):
    data = read(table(["TRUE", "false", "NA"], ["True", "FALSE"]))
    assert data.X["x"].tolist()[:2] == [True, False]
    assert data.X["x"].isna().tolist() == [False, False, True]
    assert data.y.dtype == bool


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", "2.0", "1.0", "-3"], [1, 2, 1, -3]),
        (["0.00e+00", "1.00e+00"] * 2, [0, 1, 0, 1]),
        (["01", "1", "02", "01"], ["01", "1", "02", "01"]),
        (["0.5", "1.5", "0.5", "1.5"], ["0.5", "1.5", "0.5", "1.5"]),
        (["2D", "3D", "2D", "3D"], ["2D", "3D", "2D", "3D"]),
        (["+", "-", "+", "-"], ["+", "-", "+", "-"]),
    ],
)
def test_labels_are_integers_only_where_that_loses_nothing(read, written, expected):
    assert read(labelled(written)).y.tolist() == expected


@pytest.mark.parametrize("labels", [np.arange(30) / 7, np.arange(30) * 1000])
def test_a_continuous_target_is_refused_until_it_is_called_nominal(read, labels):
    with pytest.raises(ValueError, match=r"'class' looks continuous.*target=.*nominal="):
        read(labelled(labels))
    assert read(labelled(labels), nominal="class").y.nunique() == 30


@pytest.mark.parametrize("form", ["{}", "{}0", "${}", '"{},000"'])
def test_prices_that_repeat_are_not_taken_for_classes(read, form):
    text = labelled([form.format(price) for price in range(100, 130)] * 5)
    with pytest.raises(ValueError, match=r"looks continuous.*regression=True"):
        read(text)
    assert read(text, nominal="class").y.nunique() == 30


def test_hundreds_of_classes_are_not_taken_for_a_continuous_target(read):
    assert read(labelled(list(range(300)) * 2)).y.nunique() == 300


@pytest.mark.parametrize("slip", ["Yes", "YES", " yes ", "yes.", "ｙｅｓ"])
def test_a_label_typed_another_way_joins_its_class_and_that_is_said(read, slip):
    data = read(labelled(["yes", "no", "yes", slip]))
    assert data.y.tolist() == ["yes", "no", "yes", "yes"]
    assert f"{slip!r} as 'yes'" in data.describe()


def test_nominal_keeps_spellings_apart(read):
    assert read(labelled(["yes", "Yes"]), nominal="class").y.tolist() == ["yes", "Yes"]


@pytest.mark.parametrize("labels", [["hid", "hId"], ["AA", "Aa", "aa"]])
def test_classes_whose_case_has_meaning_stay_apart_and_that_is_said(read, labels):
    data = read(labelled(labels * 3))
    assert data.y.tolist() == labels * 3
    assert "stay apart" in data.describe()


def test_a_rare_label_that_may_be_a_slip_or_a_class_is_refused(read):
    with pytest.raises(ValueError, match=r"line 22 has 'A'.*nominal="):
        read(labelled([*"ab" * 10, "A"]))


SHUFFLED = np.random.default_rng(0).permutation(200)


def beside_a_feature(name, values):
    rows = (f"{value},{at % 3},{'pq'[at % 2]}\n" for at, value in enumerate(values))
    return f"{name},a,class\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "values", "option"),
    [
        ("", range(12), "numeric"),
        ("No.", range(1, 30), "numeric"),
        ("", SHUFFLED, "numeric"),
        ("PassengerId", [5, 912, 77, 40], "numeric"),
        ("day", [f"D{at}" for at in range(14)], "nominal"),
    ],
)
def test_an_identifier_is_left_out_unless_it_is_asked_for(read, name, values, option):
    data = read(beside_a_feature(name, values))
    assert list(data.X) == ["a"]
    assert f"identifier ({option}=" in data.describe()
    assert read(beside_a_feature(name, values), **{option: 1}).X.shape[1] == 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", SHUFFLED**2),
        ("acid", SHUFFLED / 7),
        ("store_id", SHUFFLED % 5),
        ("NO", SHUFFLED**2 + 3),
        ("time", [f"{at // 60:02}:{at % 60:02}" for at in range(0, 1400, 7)]),
        ("year", np.arange(200) // 10 + 1990),
        ("paid", [1, 5, 9]),
    ],
)
def test_a_measurement_is_not_taken_for_an_identifier(read, name, values):
    assert list(read(beside_a_feature(name, values)).X) == [name, "a"]


@pytest.mark.parametrize(
    ("name", "values", "option"),
    [
        ("patient_id", np.arange(90) // 3, "numeric"),
        ("subject", [f"S{at // 6}{at % 2}" for at in range(90)], "nominal"),
        ("customerid", SHUFFLED**2, "numeric"),
        ("income", np.arange(5, 60) ** 3, "numeric"),
        ("day", range(1, 40), "numeric"),
        ("code", SHUFFLED[:140], "numeric"),
        ("lap", [f"{at}m {at % 7}s" for at in range(30)], "nominal"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_what_may_leak_the_class_or_be_a_feature_is_the_users_call(
    read, name, values, option, is_first
):
    text = beside_a_feature(name, values)
    if not is_first:
        text = "".join(f"0.5,{line}" for line in text.splitlines(True)).replace("0.5", "z", 1)
    with pytest.raises(ValueError, match=f"drop='{name}', or keep it with {option}='{name}'"):
        read(text)
    assert name not in read(text, drop=name).X
    assert name in read(text, **{option: name}).X


def test_codes_that_are_mostly_digits_may_be_dropped(read):
    text = table([*range(3000, 3300, 7), "A/5 211", "PC 175"], name="ticket")
    with pytest.raises(ValueError, match=r"'A/5 211'.*drop='ticket'"):
        read(text)


def test_read_table_warns_of_what_it_left_out(write):
    with pytest.warns(UserWarning, match="left out 'id'"):
        X, y = read_table(write(beside_a_feature("id", range(6))))
    assert list(X) == ["a"]
    assert y.tolist() == list("pqpqpq")


def test_thousands_of_names_are_left_out_until_they_are_asked_for(read):
    text = "who,size,class\n" + "".join(f"n{at}x,{at % 7},{'pq'[at % 2]}\n" for at in range(2000))
    assert read(text).notes == ("left out 'who' as an identifier (nominal='who' keeps it)",)
    assert read(text, nominal="who").X["who"].nunique() == 2000


@pytest.mark.parametrize("code", ["02785", '"02785"', " 02785", "4000123412341234"])
@pytest.mark.parametrize("before", [0, 40_000])
def test_one_code_among_whole_numbers_makes_them_nominal_as_in_a_frame(read, code, before):
    cells = ["10115", "80331", ""] * (before // 3) + [code, "10115"] * 2
    data = read(beside_a_feature("zip", cells))
    assert data.X["zip"].tolist()[-2:] == [code.strip('" '), "10115"]
    assert data.X["a"].dtype.kind == "i"
    assert "numeric='zip'" in data.describe()
    assert read(beside_a_feature("zip", cells), numeric="zip").X["zip"].iloc[-1] == 10115


def test_a_leading_zero_among_fractions_or_in_a_numeric_target_is_no_code(read):
    assert read(table(["1.5", "05", "2.5"])).X["x"].tolist() == [1.5, 5, 2.5]
    assert read(labelled(["08", "12"]), regression=True).y.tolist() == [8, 12]


def test_a_code_among_signed_numbers_is_noted_too(read):
    assert "'05' is written like a code" in read(table(["-3", "05", "12"])).describe()


def test_row_numbers_with_leading_zeros_are_left_out(read):
    assert list(read(beside_a_feature("No.", [f"{at:03}" for at in range(1, 30)])).X) == ["a"]


@pytest.mark.parametrize("form", ["{}", "{}.5", "${}"])
def test_prices_as_classes_are_refused_with_regression_as_the_first_advice(read, form):
    text = labelled([form.format(100_000 + 1337 * at) for at in range(50)])
    with pytest.raises(ValueError, match=r"rows\. Pass regression=True"):
        read(text)
    assert read(text, regression=True).y.nunique() == 50


@pytest.mark.parametrize(
    "header", ["@attribute x real\n@attribute age numeric\n@data\n", "C#x,cC#age\n"]
)
def test_many_whole_values_of_a_target_that_is_declared_numeric_are_no_classes(read, header):
    text = header + "".join(f"{at % 7}.5,{at % 60}\n" for at in range(300))
    with pytest.raises(ValueError, match="Pass regression=True"):
        read(text)
    assert read(text, nominal="age").y.nunique() == 60
    assert read(header + "1.5,0\n2.5,1\n" * 30).y.nunique() == 2


def test_times_with_points_are_refused_with_advice_that_keeps_them(read):
    times = ["18.00.00", "9.00.00", "10.05.30"]
    with pytest.raises(ValueError, match=r"numeric='x' to read it as times.*nominal='x'"):
        read(table(times))
    assert read(table(times), numeric="x").X["x"].tolist() == [64800, 32400, 36330]
    assert read(table(times), nominal="x").X["x"].tolist() == times


def test_other_codes_that_are_written_like_dates_are_not_advised_to_be_blanked(read):
    with pytest.raises(ValueError, match=r"Pass nominal='x' to read it as categories$"):
        read(table(["20-45-77", "40-47-84"]))


SENSORS = "co;t;site;class\n2,6;-200;a;p\n-200,0;11;-200;q\n2,2;12;b;-200\nlost;13;a;p\n"


@pytest.mark.parametrize("marker", [-200, "-200", -200.0])
def test_a_named_marker_is_missing_in_every_column_however_it_is_spelled(read, marker):
    data = read(SENSORS, missing=[marker, "lost"])
    assert data.X.isna().to_numpy().tolist() == [[0, 1, 0], [1, 0, 1], [1, 0, 0]]
    assert data.y.tolist() == ["p", "q", "p"]


def test_a_marker_is_matched_under_the_decimal_mark_of_the_file(read):
    data = read("x;class\n1.234,5;p\n-200,000;q\n9.999;p\n2,5;q\n", missing=[-200, 9999])
    assert data.X["x"].isna().tolist() == [False, True, True, False]


def test_a_marker_covers_a_number_with_its_unit_and_a_code_covers_no_number(read):
    text = "load,zip,count,class\n5 kg,00000,0,p\n-200 kg,02785,1,q\n"
    data = read(text, missing=[-200, "00000"])
    assert data.X.isna().to_numpy().tolist() == [[0, 1, 0], [1, 0, 0]]


def test_a_marker_with_a_fraction_is_found_among_single_precision_numbers(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": np.float32([1.5, -99.9]), "class": ["p", "q"]})
    frame.to_parquet(tmp_path / "log.parquet")
    data = read_dataset(tmp_path / "log.parquet", missing=-99.9)
    assert data.X["x"].isna().tolist() == [False, True]


def test_a_marker_stays_a_class_in_a_target_that_is_called_nominal(read):
    text = "x,class\n-1,1\n5,-1\n"
    data = read(text, missing=-1, nominal="class")
    for each in (data, read(text, like=data)):
        assert (each.X["x"].isna().tolist(), each.y.tolist()) == ([True, False], ["1", "-1"])
