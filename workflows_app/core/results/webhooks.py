"""When a webhook is due, what it says, and its signature, which is that of Standard Webhooks."""

import base64
import hmac
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json
from workflows_app.core.templates.approval import AWAITING_APPROVAL

_ENCODED = "whsec_"
_LONGEST_SLACK_DETAIL = 1500


class Occasion(StrEnum):
    FINISHED = "run.finished"
    ABORTED = "run.aborted"
    BLOCKED = "cleanup.blocked"
    APPROVAL = "approval.requested"


@dataclass(frozen=True)
class Webhook:
    name: str
    url: str = field(repr=False)
    key: bytes = field(repr=False)
    for_slack: bool
    occasions: frozenset[Occasion]
    namespaces: frozenset[str]  # empty for all

    def wants(self, occasion: Occasion, namespace: str) -> bool:
        return occasion in self.occasions and (not self.namespaces or namespace in self.namespaces)

    def request(self, message: Json, message_id: str, now: float) -> tuple[str, dict[str, str]]:
        """The body and the headers."""
        body, moment = json.dumps(for_slack(message) if self.for_slack else message), str(int(now))
        headers = {"Content-Type": "application/json", "webhook-id": message_id, "webhook-timestamp": moment}
        if self.key:
            digest = hmac.digest(self.key, f"{message_id}.{moment}.{body}".encode(), "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        return body, headers


def signing_key(secret: str) -> bytes:
    if secret.startswith(_ENCODED):
        try:
            return base64.b64decode(secret.removeprefix(_ENCODED), validate=True)
        except ValueError:
            raise ValueError(f"it starts with {_ENCODED}, so the rest must be base64") from None
    return secret.encode(errors="surrogateescape")


def _reached(run: Json) -> list[Occasion]:
    # An abort counts once a worker acts on it, so that only workers need to know the webhooks.
    reached = {
        Occasion.ABORTED: run.get("abort") and run["abort"]["stage"] != "requested",
        Occasion.BLOCKED: run.get("cleanup", {}).get("state") == "blocked",
        Occasion.FINISHED: run.get("finishedAt"),
    }
    return [occasion for occasion, holds in reached.items() if holds]


def occasions(events: Iterable[tuple[str, Json]], run_before: Json) -> Iterator[tuple[Occasion, Json | None]]:
    """Those among a run's new events, each with its node if it has one."""
    for kind, data in events:
        if kind == "node" and data["reason"] == AWAITING_APPROVAL:
            yield Occasion.APPROVAL, data
        elif kind == "run":
            yield from ((each, None) for each in _reached(data) if each not in _reached(run_before))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _news(occasion: str, run: Json, node: Json | None) -> tuple[str, str]:
    if node:
        return f"needs an approval at {node['template']}", node["message"]
    if occasion == Occasion.ABORTED:
        verb = "halted" if run["abort"]["source"] == "halt" else "aborted"
        return f"is being {verb} by {run['abort']['by']}", run["abort"]["reason"]
    if occasion == Occasion.BLOCKED:
        left = f"{run['cleanup']['remaining']} of {run['cleanup']['total']} are left"
        return "cannot finish its cleanup", f"{left}: see pullcord receipt {short_id(run['id'])}"
    lines = [run["message"] and f"{run['reason']}: {run['message']}"]
    lines += [f"Warning: {each['step']}: {each['message']}" for each in run.get("warnings", [])]
    return f"ended as {run['phase']}", "\n".join(filter(None, lines))


def for_slack(message: Json) -> Json:
    """Plain text, in which nothing that a user or a pod wrote can mention anybody or disguise a link."""
    data = message["data"]
    run = data["run"]
    what, detail = _news(message["type"], run, data["node"])
    simulated = " (simulated)" if run["simulated"] else ""
    headline = f"Run {short_id(run['id'])} of {run['name']} in {run['submittedTo']}{simulated} {what}."
    lines = [_escaped(headline), _escaped(detail[:_LONGEST_SLACK_DETAIL])]
    lines += [f"<{_escaped(data['url'])}>"] if data["url"] else []
    return {"text": "\n".join(filter(None, lines)), "mrkdwn": False, "unfurl_links": False}
