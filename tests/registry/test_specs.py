import pytest
from hypothesis import given, settings, strategies as st

from silvics.registry import parse_spec


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("f", {}),
        (" f ( ) ", {}),
        ("f(a=1, b=-2.5e-3,)", {"a": 1, "b": -0.0025}),
        ("f(a=True, b=false, c=None)", {"a": True, "b": False, "c": None}),
        ("f(a=word, b='none', c=\"x, (y)\")", {"a": "word", "b": "none", "c": "x, (y)"}),
        ("f(a=(0.1, 0.6), b=[1, [2]], c=())", {"a": (0.1, 0.6), "b": (1, (2,)), "c": ()}),
        ("f(a=g(b=h(c=1), d=2))", {"a": "g(b=h(c=1), d=2)"}),
    ],
)
def test_values_are_read_with_their_types(text, options):
    assert repr(tuple(parse_spec(text))) == repr(("f", options))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a name, but found the end"),
        ("f(", "expected an option's name"),
        ("f(a=1", r"expected ',' or '\)', but found the end"),
        ("f(a)", "expected '=' after a"),
        ("f(3)", "expected an option's name, but found '3'"),
        ("f(a=)", "expected a value"),
        ("f(a='open)", "expected a value"),
        ("f(a=(1])", r"expected ',' or '\)'"),
        ("f(a=1, a=2)", "gives a twice"),
        ("f g", "expected the end, but found 'g'"),
        ("f(a=2*3)", r"found '\*'"),
        ("__import__('os').getcwd()", "expected an option's name"),
        ("f(a=" * 21, "nest 20 brackets"),
        ("f(a=" + "(" * 5000, "nest 20 brackets"),
        ("f" * 10_001, "10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_spec(text)


names = st.from_regex(r"[a-h][a-h0-9_]{0,4}", fullmatch=True)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text("a (,=", max_size=4),
    lambda inner: st.lists(inner, max_size=3).map(tuple),
    max_leaves=5,
)


@given(names, st.dictionaries(names, values, max_size=3))
def test_what_python_would_print_is_read_back(name, options):
    text = f"{name}({', '.join(f'{option}={value!r}' for option, value in options.items())})"
    assert parse_spec(text) == (name, options)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"()[],='\" -.\n\0é²", "f(", "a=", "1", "1e999", "nan"])))
def test_any_text_is_a_spec_or_a_value_error(pieces):
    text = "f(a=" + "".join(pieces)
    try:
        outcome = parse_spec(text).name
    except ValueError as error:
        outcome = str(error)
    assert outcome == "f" or "spec" in outcome
