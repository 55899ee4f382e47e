import pytest

from workflows_app.core.load.fields import LoadBody
from workflows_app.core.load.generator import system_tags


def tags_of(script, env=None):
    body = LoadBody.model_validate({"script": "a.js", "sources": {"a.js": script}, "env": env or {}})
    return system_tags(body).get("K6_SYSTEM_TAGS")


@pytest.mark.parametrize(
    ("script", "env", "kept"),
    [
        ("http.get(url, {method})", {}, set()),
        ("thresholds: {'http_req_duration{name:a, method:GET}': []}", {}, {"name", "method"}),
        ("thresholds: {[`http_req_duration{${__ENV.BY}:a}`]: []}", {"BY": "url"}, {"url"}),
    ],
)
def test_a_script_keeps_the_tags_that_its_thresholds_may_select(script, env, kept):
    assert set(tags_of(script, env).split(",")) & {"name", "method", "url", "proto"} == kept


@pytest.mark.parametrize(
    ("script", "env"),
    [
        ("export const options = {systemTags: ['url']}", {}),
        ('export { options } from "https://ci.example/options.js"', {}),
        ("const shared = require('https://ci.example/options.js')", {}),
        ("", {"K6_CONFIG": "config.json"}),
    ],
)
def test_tags_are_left_alone_where_their_use_cannot_be_seen(script, env):
    assert tags_of(script, env) is None
