import re

from tests.support.product import ROOT
from workflows_app.config.artifacts import Artifacts
from workflows_app.config.engine import Engine
from workflows_app.config.limits import LimitSettings
from workflows_app.config.logs import Log
from workflows_app.config.oidc import Oidc
from workflows_app.config.server import Server
from workflows_app.config.webhooks import OneWebhook

# Not the start of a pattern for several names.
NAME = r"\bPULLCORD_[A-Z]+(?:_[A-Z]+)*\b(?!\(\?)"
GROUPS = {
    Engine: "",
    LimitSettings: "",
    Log: "",
    Server: "",
    Oidc: "OIDC_",
    OneWebhook: "WEBHOOK_",
    Artifacts: "ARTIFACT_",
}


def names_in(files):
    return {name for file in files for name in re.findall(NAME, file.read_text())}


def test_every_setting_is_in_the_settings_page_or_in_one_that_it_links():
    page = ROOT / "docs/settings.md"
    linked = [page.with_name(name) for name in re.findall(r"\]\((\w+\.md)", page.read_text())]
    used = names_in((ROOT / "workflows_app").rglob("*.py")) | {
        f"PULLCORD_{prefix}{name}" for group, prefix in GROUPS.items() for name in group.model_fields
    }

    assert "PULLCORD_LEASE" in used
    assert used - names_in([page, *linked]) == set()
