"""The audit log's actions in the words that people look for."""

from django.db.models import Q

SUMMARIES = {
    "POST login": "Sign in",
    "GET /signin": "Sign in with a link",
    "GET /signin/oidc": "Sign in with single sign-on",
    "GET /signin/oidc/callback": "Sign in with single sign-on",
    "DELETE session": "Sign out",
    "PUT session/password": "Change own password",
    "POST runs": "Start a run",
    "DELETE runs/{id}": "Delete a run",
    "POST runs/{id}/abort": "Abort a run",
    "POST runs/{id}/pause": "Pause a run",
    "POST runs/{id}/resume": "Resume a run",
    "POST runs/{id}/rerun": "Start a run again",
    "POST runs/{id}/nodes/{node}/approve": "Approve a step",
    "POST runs/{id}/nodes/{node}/reject": "Reject a step",
    "POST runs/{id}/cleanup/retry": "Retry a cleanup",
    "POST runs/{id}/cleanup/abandon": "Abandon a leftover",
    "POST explorations": "Start an exploration",
    "POST explorations/{id}/abort": "Abort an exploration",
    "DELETE explorations/{id}": "Delete an exploration",
    "POST workflows": "Save or schedule a workflow",
    "DELETE workflows/{namespace}/{name}": "Delete a workflow",
    "POST workflows/{namespace}/{name}/rollback": "Roll back a workflow",
    "POST charts/lookup": "Read an object for a Helm chart",
    "PUT queues/{name}": "Set a queue's quota",
    "DELETE queues/{name}": "Delete a queue",
    "POST halt": "Halt all runs",
    "DELETE halt": "Release the halt",
    "POST gc": "Collect garbage",
    "POST tokens": "Create a token",
    "DELETE tokens/{name}": "Revoke a token",
    "POST users": "Create a user",
    "PATCH users/{name}": "Change a user",
    "DELETE users/{name}": "Delete a user",
}
_SEARCHED = ("action", "detail", "actor", "target", "namespace")


def mentioning(words: str) -> Q:
    """Entries that have each word somewhere."""
    found = Q()
    for word in words.lower().split():
        places = Q(action__in=[action for action, summary in SUMMARIES.items() if word in summary.lower()])
        for field in _SEARCHED:
            places |= Q(**{f"{field}__icontains": word})
        found &= places
    return found
