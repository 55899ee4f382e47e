"""The `Idempotency-Key` header, with which a request to start something is safe to repeat."""

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import caller_name
from workflows_app.services.store.installation import keyed_digest

KEY_HEADER = OpenApiParameter(
    "Idempotency-Key",
    str,
    "header",
    description="A repeat gives what the first request started. If it asks for something else, "
    "the reply has a `notice` and the header `Idempotency-Mismatch: true`.",
)


def key_and_digest(request: Request, namespace: str | None, asked: object) -> tuple[str | None, str | None]:
    """As they are stored. The digest tells a repeat from another request under the same key."""
    if not (key := request.headers.get(KEY_HEADER.name)):
        return None, None
    # Tokens of one name may have different namespaces, and none may be given another's run.
    return keyed_digest([caller_name(request), f"{namespace}/{key}"]), keyed_digest(asked)


def flagging_a_mismatch(reply: Response, first_digest: str | None, digest: str | None) -> Response:
    """The status stays, since clients of the first release take any other for a failure."""
    if first_digest not in (None, digest):
        reply["Idempotency-Mismatch"] = "true"
        reply.data["notice"] = (
            "Nothing was started: this Idempotency-Key was first used for a different request, "
            "and this is what that one started. Use a new key."
        )
    return reply
