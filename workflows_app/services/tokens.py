"""API tokens and sign-in links. Only their hashes are stored."""

import hashlib
import secrets
import time

from django.db.models import Q, QuerySet

from workflows_app.models import Token
from workflows_app.services.database import writing
from workflows_app.services.errors import BadRequest

LINK_SECONDS = 24 * 3600
# In the WSGI environment of a request that the CLI makes within its own process.
LOCAL_USER = "pullcord.local_user"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _valid() -> QuerySet[Token]:
    return Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=time.time()), revoked_at=None)


def create(name: str, is_link: bool = False) -> str:
    if not name.strip() or len(name) > 128 or not name.isprintable():
        raise BadRequest("A token's name must be 1 to 128 printable characters.")
    secret, now = f"pc_{secrets.token_urlsafe(32)}", time.time()
    with writing():
        expires_at = now + LINK_SECONDS if is_link else None
        Token.objects.create(
            name=name, digest=_digest(secret), is_link=is_link, created_at=now, expires_at=expires_at
        )
    return secret


def for_secret(secret: str) -> Token | None:
    return _valid().filter(digest=_digest(secret), is_link=False).first()


def for_session(token_id: int) -> Token | None:
    return _valid().filter(pk=token_id).first()


def redeem_link(secret: str) -> Token | None:
    """The link is used up; the session that it opens lasts."""
    with writing():
        link = _valid().filter(digest=_digest(secret), is_link=True, used_at=None)
        token = link.first()
        return token if link.update(used_at=time.time(), expires_at=None) else None


def listed() -> QuerySet[Token]:
    return _valid().filter(is_link=False).order_by("pk")


def revoke(name: str) -> int:
    with writing():
        return _valid().filter(name=name).update(revoked_at=time.time())
