"""Files that are damaged or forged, and files of earlier formats."""

import functools
import json
import re
import struct
import tempfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from silvics import ComponentError, EnsembleClassifier, Pool, TreeClassifier, load, save
from silvics.formats import container
from tests.reference import routing
from tests.samples import PROJECTIONS, mixed, with_link

FORMAT_1 = Path(__file__).with_name("format1")
FORMAT_2 = FORMAT_1.with_name("format2")
OLD_NAMES = ["tree", "additive", "dynamic"]
NAMES = [*OLD_NAMES, "nested"]
ROWS = mixed(200)[0][160:]


@functools.cache
def original(name):
    """A model of format 1; or one with members, a link, projections and sparse counts."""
    if name != "nested":
        return load(FORMAT_1 / f"{name}.silvics")
    X, y = mixed(60)[0], np.arange(60) % 20
    inner = with_link("softmax", X, y, projections=PROJECTIONS)
    model = EnsembleClassifier(pool=[TreeClassifier()]).fit(X, y)
    members = [inner.model_.pool, TreeClassifier().fit(X, y).tree_, *model.model_.trees]
    model.selected_ = np.arange(3)
    return model._adopt(attrs.evolve(model.model_, pool=Pool(members)))


@functools.cache
def body(name):
    with tempfile.TemporaryDirectory() as folder:
        save(original(name), path := Path(folder, "m.silvics"))
        return container.read_body(path)[1]


def contents(name="tree"):
    """The header and arrays of a model in the current format."""
    return container.unpack(body(name))


def sealed(*parts):
    """A file with a true checksum, built as docs/reference/model-format.md describes."""
    body = b"".join(struct.pack("<Q", len(block)) + block for block in map(zlib.compress, parts))
    return b"\x89SILVICS" + struct.pack("<IQI", 3, len(body), zlib.crc32(body)) + body


@pytest.fixture(scope="module")
def load_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("forged") / "m.silvics"

    def run(data):
        path.write_bytes(data)
        return load(path)

    return run


@pytest.mark.parametrize("name", OLD_NAMES)
def test_a_file_of_format_1_predicts_what_it_did_when_it_was_written(name):
    expected = json.loads((FORMAT_1 / "probabilities.json").read_text())[name]
    model = load(FORMAT_1 / f"{name}.silvics")
    np.testing.assert_allclose(model.predict_proba(ROWS), expected, atol=1e-6)
    assert model.classes_.tolist() == ["high", "low", "mid"]


@pytest.mark.parametrize("name", [*OLD_NAMES, "votes", "forest", "regression"])
def test_a_file_of_format_2_opens_whole_and_saves_again(name, tmp_path):
    expected = json.loads((FORMAT_2 / "predictions.json").read_text())[name]
    save(opened := load(FORMAT_2 / f"{name}.silvics"), tmp_path / "m")
    for model in opened, load(tmp_path / "m"):
        outputs = getattr(model, "predict_proba", model.predict)(ROWS[:12])
        np.testing.assert_allclose(outputs, expected["outputs"], rtol=1e-15)
        assert " ".join(repr(model).split()) == expected["repr"]


def test_what_format_2_kept_beside_the_trees_is_there_and_the_rules_values_are_the_trees():
    assert load(FORMAT_2 / "forest.silvics").oob_score_ == 0.55
    model = load(FORMAT_2 / "additive.silvics")
    assert model.selected_.tolist() == [0, 2, 3]
    each = [model.get_tree(at).predict_proba(ROWS) for at in range(3)]
    np.testing.assert_allclose(np.mean(each, axis=0), model.predict_proba(ROWS))


def test_members_links_projections_and_sparse_counts_come_back(load_bytes):
    header, arrays = contents("nested")
    assert {"counts/columns", "members/0/bias", "members/0/projections/scales"} <= arrays.keys()
    model = load_bytes(container.pack(header, arrays))
    assert (model.predict_proba(ROWS) == original("nested").predict_proba(ROWS)).all()
    assert (model.feature_importances_ == original("nested").feature_importances_).all()


@pytest.mark.parametrize("name", ["Table", "load", "__class__", "os.system", "TreeRegressor"])
def test_a_file_builds_only_an_estimator_of_silvics_for_its_task(load_bytes, name):
    header, arrays = contents()
    header["estimator"]["class"] = name
    with pytest.raises(ValueError, match=r"this Silvics lacks|another task"):
        load_bytes(container.pack(header, arrays))


def test_any_cut_and_any_changed_byte_is_refused(load_bytes):
    data = (FORMAT_1 / "tree.silvics").read_bytes()
    for at in [*range(40), *range(40, len(data), 13), len(data) - 1]:
        with pytest.raises(ValueError, match=r"m\.silvics: it is (cut short|empty)"):
            load_bytes(data[:at])
        reason = "not a model file|format|cut short|damaged" if at < 20 else "checksum"
        with pytest.raises(ValueError, match=f"m.silvics: .*({reason})"):
            load_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


def test_a_newer_format_and_another_kind_of_file_are_told_apart(load_bytes):
    with pytest.raises(ValueError, match=r"format 4.*upgrade Silvics"):
        load_bytes(b"\x89SILVICS" + struct.pack("<IQI", 4, 0, 0))
    with pytest.raises(ValueError, match="not a model file"):
        load_bytes(b"a,b\n1,2\n")


@pytest.mark.parametrize(
    ("array", "value", "reason"),
    [
        ("first_child", 10**6, "child index is out of range"),
        ("first_child", 0, "cycle"),
        ("feature", 4, "feature is out of range"),
        ("levels", 99, "values are out of order|value is out of range"),
        ("counts", np.nan, "negative or NaN"),
        ("weights", -1, "finite weights"),
        ("sizes", 10**15, "sizes disagree"),
    ],
)
def test_an_unsound_tree_is_refused_even_with_a_true_checksum(load_bytes, array, value, reason):
    header, arrays = contents()
    arrays[array][0] = value
    with pytest.raises(ValueError, match=reason):
        load_bytes(container.pack(header, arrays))


def test_sizes_past_the_limits_are_refused_before_they_are_inflated(load_bytes, monkeypatch):
    def listing(*shape):
        array = {"name": "a", "shape": shape, "type": "float64", "as": "uint8"}
        return json.dumps({"arrays": [array]}).encode()

    with pytest.raises(ValueError, match="the limit is 2,147,483,648"):
        load_bytes(sealed(listing(10**6, 10**6), b""))
    with pytest.raises(ValueError, match="wrong size"):
        load_bytes(sealed(listing(3), bytes(10**6)))
    with pytest.raises(ValueError, match="damaged"):
        load_bytes(sealed(b"[" * 10**6))
    monkeypatch.setattr(container, "MAX_HEADER_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        load_bytes(sealed(b" " * (2 << 20)))


@pytest.mark.parametrize("spec", ["os.system", "silvics_plugins.votes.Average", "absent(k=3)"])
def test_a_combiner_is_found_in_the_registry_and_never_imported(load_bytes, spec):
    header, arrays = contents("dynamic")
    with pytest.raises(ValueError, match="needs the plugin of its combiner"):
        load_bytes(container.pack({**header, "combiner": spec}, arrays))


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def loaded_or_refused(load_bytes, data):
    """The model, which can be shown; or None, if it was refused in the loader's own words."""
    try:
        model = load_bytes(data)
    except ValueError as error:
        if not re.match(r"Cannot load \S*m\.silvics: \w", str(error)):
            raise
        return None
    if model.model_.pool.all_trees:
        assert model.export_text()
        assert ElementTree.fromstring(model.export_svg()).tag.endswith("svg")
    return model


def proba_or_refusal(model, excuse):
    """None only if the model refuses the rows with the words `excuse`."""
    try:
        proba = model.predict_proba(ROWS)
    except (ValueError, TypeError, ComponentError) as error:
        if excuse is None or not re.search(excuse, str(error)):
            raise
        return None
    assert proba.min() >= 0
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    return proba


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)
OFTEN = settings(max_examples=3 * settings.default.max_examples)


@OFTEN
@given(name=st.sampled_from(NAMES), value=JSON, data=st.data())
def test_any_value_in_the_header_is_refused_or_changes_only_what_it_describes(
    load_bytes, name, value, data
):
    header, arrays = contents(name)
    blocks = [arrays[each["name"]].astype(each["as"]).tobytes() for each in header["arrays"]]
    *path, last = data.draw(st.sampled_from(list(places(header))[1:]))
    functools.reduce(lambda held, key: held[key], path, header)[last] = value
    model = loaded_or_refused(load_bytes, sealed(json.dumps(header).encode(), *blocks))
    if model is None:
        return
    part = (*path, last)[0]
    if part in ("features", "named", "members", "link"):
        proba_or_refusal(model, excuse="(?i)column|feature")
    elif part == "arrays":  # another name or type for the same bytes
        proba_or_refusal(model, excuse="missing or damaged")
    elif last != "n_jobs":
        assert (model.predict_proba(ROWS) == original(name).predict_proba(ROWS)).all()


@OFTEN
@given(name=st.sampled_from(NAMES), value=st.integers(-2, 40) | st.floats(), data=st.data())
def test_any_number_or_shape_in_the_arrays_works_or_is_refused(load_bytes, name, value, data):
    header, arrays = contents(name)
    key = data.draw(st.sampled_from([key for key in arrays if arrays[key].size]))
    array = arrays[key].astype(float)
    array.flat[data.draw(st.integers(0, array.size - 1))] = value
    with np.errstate(all="ignore"):
        same_type = array.astype(arrays[key].dtype)
    changes = [same_type, array, same_type.ravel()[1:], same_type[..., None], same_type.T]
    arrays[key] = data.draw(st.sampled_from(changes))
    model = loaded_or_refused(load_bytes, container.pack(header, arrays))
    if model is None:
        return
    proba_or_refusal(model, excuse="missing or damaged" if key.startswith("state/") else None)
    if name == "nested":
        return
    rows = model.model_.table_of(ROWS)
    for tree, ends in zip(model.model_.trees, model.model_.pool.apply(rows)):
        assert ends.tolist() == [routing.end_node(tree, row) for row in rows.values]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_lacks_a_part_or_has_one_cut_short_is_refused(load_bytes, name):
    header, arrays = contents(name)
    assert loaded_or_refused(load_bytes, container.pack(header, arrays)) is not None
    for key in header.keys() - {"arrays"}:
        without = {each: header[each] for each in header if each != key}
        assert loaded_or_refused(load_bytes, container.pack(without, arrays)) is None, key
    for key in (key for key in arrays if not key.startswith("state/")):
        cut = arrays | {key: arrays[key][:-1]}
        assert loaded_or_refused(load_bytes, container.pack(header, cut)) is None, key
