import base64

import pytest

from workflows_app.core.redaction import Redactor

SECRET = 'correct "horse" battery/staple and a good deal more'


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        SECRET[:30],
        SECRET.replace('"', '\\"'),
        base64.b64encode(SECRET.encode()).decode(),
        "correct+%22horse%22+battery%2Fstaple+and+a+good+deal+more",
    ],
)
def test_a_secret_is_masked_however_it_is_spelled(spelling):
    assert Redactor([SECRET]).json({"log": [f"<{spelling}> <{spelling}>"]}) == {"log": ["<***> <***>"]}


def test_other_text_stays_but_for_what_a_database_cannot_hold():
    assert Redactor(["abc", ""]).text("abc \x00 \ud800") == "abc \ufffd \ufffd"
