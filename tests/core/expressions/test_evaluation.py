import random
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import cel
import pytest

from workflows_app.core.base.limits import Limits
from workflows_app.core.expressions import (
    ExpressionError,
    MissingField,
    configure,
    evaluate,
    holds,
    references,
    search,
    values_seen,
)

START = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
DATA = {"n": 7, "x": 1.5, "s": "hello", "l": [1, 2, 3], "m": {"a": 1, "b": {"c": None}}, "t": True}
SCOPE = DATA | {"start": START, "end": START + timedelta(seconds=90)}


@pytest.mark.parametrize(
    "expression",
    r"""
    1 + 2 * 3 - 4
    (1 + 2) * 3
    10 - 3 - 2
    -7 / 2
    -7 % 2
    7 % -2
    n -1
    -9223372036854775808
    0x1F + 1
    1e3 / 8.0
    n > x && n == 7.0
    1 in [1.0]
    'a' in m
    t ? 1 : t ? 2 : 3
    true || false && false
    m.nope == 1 || true
    false && m.nope
    1 / 0 == 1 && false
    has(m.a) && !has(m.z)
    m['b'].c == null
    [1, [2]] == [1, [2]]
    {'a': {'b': 1}}.a.b
    l + [4]
    l.map(v, v * 2)
    l.map(v, v > 1, v * 2)
    l.filter(v, v % 2 == 1)
    l.all(v, v > 0) && l.exists(v, v == 2) && !l.exists_one(v, v > 1)
    l.map(n, l.map(v, v + n))
    size(s) + l.size() + size(m)
    s.startsWith('he') && s.endsWith('lo') && s.contains('ell') && s.matches('l+o$')
    "a\tb\x41\u00e9\101" + r'\d' + '''it's'''
    int('42') + int(2.9) + int(-2.9)
    double('1.5') + double(n)
    string(n) + string(x) + string(2.0)
    timestamp('2030-01-02T03:04:05Z') + duration('1h') > timestamp('2030-01-02T04:00:00Z')
    timestamp('2030-01-06T03:04:05Z').getDayOfWeek()
    duration('90m').getHours()
    1 // a comment
    """.strip().splitlines(),
    ids=str.strip,
)
def test_agrees_with_cel_rust(expression):
    ours, theirs = evaluate(expression, DATA), cel.evaluate(expression, DATA)
    assert (type(ours), ours) == (type(theirs), theirs)


def random_expression(chance, kind, depth):
    leaves = {"int": ["0", "1", "n", "-3", "m.a", "m.z", "l[1]"], "bool": ["true", "false", "t"]}
    forms = {
        "int": ["I + I", "I - I", "I * I", "I / I", "I % I", "(I)", "(B ? I : I)", "[I, I][1]"],
        "bool": ["B && B", "B || B", "!(B)", "I < I", "I >= I", "(I == I)", "I in l", "l.exists(n, B)"],
    }
    if depth == 0:
        return chance.choice(leaves[kind])
    kinds = {"I": "int", "B": "bool"}
    return "".join(
        random_expression(chance, kinds[part], chance.randrange(depth)) if part in kinds else part
        for part in chance.choice(forms[kind])
    )


def test_agrees_with_cel_rust_on_random_expressions():
    chance = random.Random(1)
    for _ in range(1500):
        expression = random_expression(chance, chance.choice(["int", "bool"]), 4)
        ours = theirs = "an error"
        with suppress(ExpressionError):
            ours = evaluate(expression, DATA)
        with suppress(KeyError, ArithmeticError):
            theirs = cel.evaluate(expression, DATA)
        assert ours == theirs, expression


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("n * x", 10.5),
        ("n / 2.0", 3.5),
        ("1 == true", False),
        ("end - start", 90.0),
        ("end - start < duration('2m')", True),
        ("[start]", ["2030-01-02T03:04:05.000Z"]),
        ("json('{\"p\": [1.5]}').p[0]", 1.5),
        ("has(m.z.deeper)", False),
        ("{1: 2}", {"1": 2}),
        ("' A,b '.trim().lowerAscii().split(',').join('-').replace('-', '+')", "a+b"),
        ("[min(l), max(l), sum(l + [x])]", [1, 3, 7.5]),
    ],
)
def test_results_are_json(expression, expected):
    assert evaluate(expression, SCOPE) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("n +", "ends where a value should follow"),
        ("n = 1", "compare with =="),
        ("t and t", "write &&"),
        ("'" + "\\n" * 100, "never closed"),
        (r"'\d'", "double the backslash"),
        ("s.startswith('h')", "did you mean 'startsWith'"),
        ("s.matches('(')", "not a regular expression"),
        ("s > 1", "convert one side"),
        ("n && t", "n is of type int"),
        ("n.field", "n is of type int"),
        ("nobody", "nobody has no value"),
        ("1 / 0", "division by zero"),
        ("1.0 / 0.0", "not a finite number"),
        ("9223372036854775807 + 1", "64 bits"),
        ("int(s)", "not a whole number"),
        ("json(s)", "not JSON"),
        ("json('NaN')", "not JSON"),
        ("steps[s]", "spelled out"),
        ("(" * 500 + "1" + ")" * 500, "nested"),
        ("+".join(["1"] * 500), "nested"),
        ("!" * 500 + "t", "nested"),
        ("1" * 20_000, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_expression_and_the_cause(expression, cause):
    with pytest.raises(ExpressionError, match=cause) as raised:
        evaluate(expression, SCOPE)
    assert expression[:20] in str(raised.value)
    assert not isinstance(raised.value, MissingField)


@pytest.mark.parametrize(
    ("expression", "field"), [("m.z.y == 1", "m.z"), ("m.b.c.d > 1 && t", "m.b.c.d"), ("l[3] == 1", "l[3]")]
)
def test_an_absent_field_is_named(expression, field):
    with pytest.raises(MissingField) as raised:
        holds(expression, SCOPE)
    assert raised.value.field == field


@pytest.mark.parametrize(
    "expression",
    [
        "!object.endpoints.exists(each, each.conditions.ready)",
        "object.endpoints.filter(each, true) == [] && object['endpoints'].map(each, 1) == []",
        "size(object.endpoints) == 0 && object.endpoints.size() == 0",
        "!('a' in object.endpoints)",
        "object.endpoints == null",
    ],
)
def test_a_list_that_kubernetes_writes_as_null_is_empty(expression):
    assert holds(expression, {"object": {"kind": "EndpointSlice", "endpoints": None}})


@pytest.mark.parametrize("expression", ["json.checks.all(each, each.ok)", "size(json.checks) == 0"])
def test_a_null_in_a_reply_is_no_empty_list(expression):
    with pytest.raises(ExpressionError, match="null"):
        holds(expression, {"json": {"checks": None}})


def test_a_condition_must_be_boolean():
    with pytest.raises(ExpressionError, match="not true or false"):
        holds("n", SCOPE)


@pytest.mark.parametrize(
    "expression",
    [
        "big.map(a, big.map(b, big.map(c, 1)))",
        "big.exists(a, big.exists(b, false)) || true",
        "[s]" + ".map(v, v + v)" * 40,
        "[l]" + ".map(v, v + v)" * 40,
        "[l]" + ".map(v, [v, v])" * 40,
        "[s]" + ".map(v, v.replace('', v))" * 10,
    ],
    ids=lambda value: value[:30],
)
def test_cost_is_bounded(expression):
    with pytest.raises(ExpressionError, match="PULLCORD_MAX_EXPRESSION_COST"):
        evaluate(expression, SCOPE | {"big": list(range(2000))})


def test_the_cost_limit_is_a_setting():
    configure(Limits(expression_cost=5))
    try:
        with pytest.raises(ExpressionError, match="limit of 5 "):
            evaluate("l.map(v, v + 1)", SCOPE)
    finally:
        configure(Limits())


def test_deep_json_is_an_error():
    with pytest.raises(ExpressionError, match="nested too deeply"):
        evaluate("json(text)", {"text": "[" * 100_000})


class Lazy(Mapping):
    def __init__(self, **values):
        self.content, self.read = values, []

    def __getitem__(self, key):
        self.read.append(key)
        return self.content[key]

    def __iter__(self):
        raise AssertionError("the scope was iterated")

    __len__ = __iter__


def test_only_what_is_used_is_read():
    steps = Lazy(load={"exitCode": 0}, other={})
    scope = Lazy(steps=steps, params={})
    assert holds("steps['load'].exitCode == 0 && !('late' in steps) && !has(steps.late)", scope)
    assert (scope.read, steps.read) == (["steps"], ["load", "late", "late"])


def test_references_leave_out_the_variables_of_comprehensions():
    found = references("params.sizes.exists(v, v > steps['a'].metrics.p99 + index)")
    assert (found.names, found.under("steps")) == (["params", "steps", "index"], ["a"])


def test_values_seen():
    assert (
        values_seen("m.a > n && l.all(v, v < m.z)", SCOPE) == "m.a = 1, n = 7, l = [1, 2, 3], m.z is absent"
    )
    assert len(values_seen("s == ''", {"s": "x" * 10_000})) < 100


def test_random_tokens_give_only_expression_errors():
    words = [
        *SCOPE,
        *"()[]{}.,?:+-*/%<!",
        "in",
        "==",
        "||",
        "'a'",
        "0",
        "1e308",
        "null",
        "9223372036854775807",
    ]
    words += [".map(v,", "int(", "timestamp(", "duration(", "string(", "sum(", "max(", "has(", ".split("]
    chance = random.Random(2)
    evaluated = 0
    for _ in range(20_000):
        with suppress(ExpressionError):
            evaluate(" ".join(chance.choices(words, k=chance.randint(1, 6))), SCOPE)
            evaluated += 1
    assert evaluated > 500


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"p99=(\d+)", "p99=1\np99=22", "22"),
        (r"é\d+", "é1 é2", "é2"),
        (r"z", "abc", None),
        (r"(a+)+$", "a" * 5000 + "b", None),
    ],
    ids=["last group", "whole match", "none", "no backtracking"],
)
def test_search(pattern, text, found):
    assert search(pattern, text) == found


@pytest.mark.parametrize("pattern", [r"a+", r"(a)b?", r"a.*b|a", r"(?m)^(b+)$", r"\ba\w", r"(?i)(?:A(b))?1"])
def test_search_agrees_with_finding_every_match(pattern):
    chance = random.Random(3)
    for _ in range(200):
        text = "".join(chance.choices("aab1 \n", k=12))
        matches = list(re.finditer(pattern, text))
        assert search(pattern, text) == (matches[-1][min(1, matches[-1].re.groups)] if matches else None)
