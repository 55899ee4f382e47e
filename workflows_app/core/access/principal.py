from enum import StrEnum

from pydantic import BaseModel, ConfigDict

EVERYWHERE = "*"


class Role(StrEnum):
    """Each includes those before it."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class Principal(BaseModel):
    """Someone, with their role in each namespace."""

    model_config = ConfigDict(frozen=True)

    name: str
    roles: dict[str, Role]

    @classmethod
    def admin(cls, name: str) -> "Principal":
        return cls(name=name, roles={EVERYWHERE: Role.ADMIN})

    def may(self, role: Role, namespace: str = EVERYWHERE) -> bool:
        enough = list(Role)[list(Role).index(role) :]
        return self.roles.get(namespace) in enough or self.roles.get(EVERYWHERE) in enough

    @property
    def is_admin(self) -> bool:
        return self.may(Role.ADMIN)
