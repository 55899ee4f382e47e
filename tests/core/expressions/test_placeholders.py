import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows_app.core.expressions import ExpressionError, escape, has_placeholders, render

SCOPE = {"n": 3, "on": True, "list": [1, "a"], "sly": "x\nkey: ${{ n }}"}


@pytest.mark.parametrize(
    ("value", "rendered"),
    [
        ("${{ n }}", 3),
        ("${{list}}", [1, "a"]),
        ("${{ n }}${{ n }}", "33"),
        ("${{ n }} ${{ on }} ${{ list }} ${{ 1.0 }}", '3 true [1,"a"] 1.0'),
        ("$${{ n }} ${HOME} $$ {{ n }}", "${{ n }} ${HOME} $$ {{ n }}"),
        ("${{ {'a': {'b': '}}'}}.a.b }}", "}}"),
        ('{"n":${{ n }}}', '{"n":3}'),
        ("a ${{ sly }}", "a x\nkey: ${{ n }}"),
        ({"${{ n }}": ["${{ n }}", 1, None]}, {"${{ n }}": [3, 1, None]}),
    ],
)
def test_render(value, rendered):
    assert render(value, SCOPE) == rendered


@pytest.mark.parametrize(
    ("text", "cause"), [("${{ n }", "no closing"), ("${{ }}", "empty"), ("${{ ' }}", "never")]
)
def test_a_broken_placeholder_is_an_error(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        render(text, SCOPE)


def test_the_cost_of_many_placeholders_adds_up():
    with pytest.raises(ExpressionError, match="PULLCORD_MAX_EXPRESSION_COST"):
        render(["${{ big }}"] * 1000, {"big": "x" * 1_000_000})


def test_has_placeholders():
    assert has_placeholders({"a": [1, "$${{"]})
    assert not has_placeholders({"${{": ["${", 1]})


@given(st.lists(st.sampled_from(["$", "{", "{{", "}}", "${{", " n "])).map("".join))
def test_escaped_text_renders_to_itself(text):
    assert render(escape(text), SCOPE) == text
