import pytest

from workflows_app.sandbox.real.stand_ins import load_stand_ins


@pytest.fixture
def k6(sandbox):
    load_stand_ins(sandbox, ["grafana/k6"])
