"""Users, tokens and the audit log, which are all for admins."""

from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api import auditing
from workflows_app.api.authentication import caller_name
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import LARGEST_PAGE, PageQuery, paged
from workflows_app.api.requests import Input, Password, Text, body_as, query_as
from workflows_app.core.access.principal import Principal, Role, Roles, check_scopes, format_roles
from workflows_app.core.kube.objects import Json
from workflows_app.core.schema.fields import Duration
from workflows_app.models import AuditEntry, User
from workflows_app.services.access import tokens, users
from workflows_app.services.access.audit import Outcome, Via
from workflows_app.services.access.summaries import SUMMARIES, mentioning
from workflows_app.services.store.representations import Moment, View


def _fits_in_a_url(name: str) -> str:
    if not name.isprintable() or name != name.strip() or "/" in name or not name.strip("."):
        raise ValueError("a name must be printable, with no '/' and no space at either end")
    return name


Name = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_fits_in_a_url)]
Grants = Annotated[Roles, AfterValidator(check_scopes)]


class NewToken(Input):
    name: Name
    roles: Grants = Field(min_length=1)
    """By namespace; `*` stands for all of them."""
    expires_in: Duration | None = Field(None, gt=0)
    """Such as 720h. Without it, the token lasts until it is revoked."""


class TokenView(View):
    id: int
    name: str
    roles: Roles
    created_at: Moment
    created_by: str
    expires_at: Moment | None


class IssuedToken(TokenView):
    token: str
    """Shown only this once."""


class WhichToken(View):
    id: int | None = Field(None, ge=1, lt=2**62)
    """Only this one of the tokens of the name."""


class NewUser(Input):
    name: Name
    password: Password
    roles: Grants
    """By namespace; `*` stands for all of them."""


class UserChange(Input):
    password: Password | None = None
    roles: Grants | None = None
    """Replaces all the user's roles."""
    role_changes: Annotated[dict[str, Role | None], AfterValidator(check_scopes)] | None = None
    """Sets the role in these namespaces, and leaves the others. `null` takes one away."""
    disabled: bool | None = None


class UserView(View):
    name: str
    oidc: bool
    """Whether they sign in through OIDC: then they have no password, and their groups give their roles."""
    roles: Roles
    disabled: bool
    created_at: Moment
    signed_in_at: Moment | None


class AuditQuery(PageQuery):
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)
    search: Annotated[Text, Field(max_length=200)] | None = None
    """Words, such as role. Each must be in the summary, action, detail, actor, target or namespace."""
    actor: Text | None = None
    action: Text | None = None
    """Part of an action, such as abort."""
    namespace: Text | None = None
    target: Text | None = None
    """The start of a run's id, or of a name."""
    outcome: Outcome | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class AuditView(View):
    id: int
    at: Moment
    actor: str
    """Empty without valid credentials."""
    via: Via
    address: str
    action: str
    """A method and a route, such as `POST runs/{id}/abort`, or a command that needed no server."""
    summary: str
    """The action in words, such as "Abort a run"."""
    namespace: str
    target: str
    outcome: Outcome
    status: int | None
    detail: str


def _show_user(user: User) -> Json:
    return UserView.show({**vars(user), "oidc": bool(user.subject)})


def _show_entry(entry: AuditEntry) -> Json:
    return AuditView.show({**vars(entry), "summary": SUMMARIES.get(entry.action, entry.action)})


class Tokens(Endpoint, path="tokens"):
    @list_route("listTokens", PageQuery, TokenView)
    def get(self, request: Request) -> Response:
        """Those that are valid."""
        return paged(request, query_as(PageQuery, request), tokens.listed(), "pk", TokenView.show)

    @operation("createToken", IssuedToken, 201, body=NewToken)
    def post(self, request: Request) -> Response:
        given = body_as(NewToken, request)
        holder = Principal(name=given.name, roles=given.roles)
        token, secret = tokens.issue(holder, caller_name(request), given.expires_in)
        auditing.note(request, target=token.name, detail=f"id {token.pk}, roles {format_roles(given.roles)}")
        shown = IssuedToken.show({**vars(token), "token": secret})
        return Response(shown, status=201, headers={"Cache-Control": "no-store"})


class NamedTokens(Endpoint, path="tokens/<str:name>"):
    @operation("revokeToken", None, 204, query=WhichToken)
    def delete(self, request: Request, name: str) -> Response:
        """Revokes every token of the name, which also ends their sessions and sockets."""
        token_id = query_as(WhichToken, request).id
        auditing.note(request, detail=f"id {token_id}" if token_id else "")
        tokens.revoke(name, token_id)
        return Response(status=204)


class Users(Endpoint, path="users"):
    @list_route("listUsers", PageQuery, UserView)
    def get(self, request: Request) -> Response:
        return paged(request, query_as(PageQuery, request), User.objects.all(), "pk", _show_user)

    @operation("createUser", UserView, 201, body=NewUser)
    def post(self, request: Request) -> Response:
        given = body_as(NewUser, request)
        auditing.note(request, target=given.name, detail=f"roles {format_roles(given.roles)}")
        return Response(_show_user(users.create(given.name, given.password, given.roles)), status=201)


class OneUser(Endpoint, path="users/<str:name>"):
    @operation("getUser", UserView)
    def get(self, request: Request, name: str) -> Response:
        return Response(_show_user(users.find(name)))

    @operation("changeUser", UserView, body=UserChange)
    def patch(self, request: Request, name: str) -> Response:
        """A new password ends the user's sessions, and so does being disabled."""
        given = body_as(UserChange, request)
        auditing.note(
            request, detail=f"asked for {given.model_dump_json(exclude={'password'}, exclude_none=True)}"
        )
        user, changes = users.change(name, given.password, given.roles, given.disabled, given.role_changes)
        auditing.note(request, detail=changes)
        return Response(_show_user(user))

    @operation("deleteUser", None, 204)
    def delete(self, request: Request, name: str) -> Response:
        """Someone who signs in through OIDC comes back at their next sign-in; disable them instead."""
        auditing.note(request, detail=f"had roles {format_roles(users.delete(name).roles)}")
        return Response(status=204)


class Audit(Endpoint, path="audit"):
    @list_route("listAudit", AuditQuery, AuditView)
    def get(self, request: Request) -> Response:
        """Newest first."""
        query = query_as(AuditQuery, request)
        filters = {
            **query.model_dump(include={"actor", "namespace", "outcome"}),
            "action__icontains": query.action,
            "target__startswith": query.target,
            "at__gte": query.since and query.since.timestamp(),
            "at__lt": query.until and query.until.timestamp(),
        }
        entries = AuditEntry.objects.filter(**{key: it for key, it in filters.items() if it is not None})
        return paged(request, query, entries.filter(mentioning(query.search or "")), "-pk", _show_entry)
