from django.db import models

from workflows_app.core.access.principal import Principal


class Identity(models.Model):
    name = models.CharField(max_length=128)
    roles = models.JSONField(default=dict)
    created_at = models.FloatField()

    class Meta:
        abstract = True

    @property
    def principal(self) -> Principal:
        return Principal(name=self.name, roles=self.roles)


class Token(Identity):
    digest = models.CharField(max_length=64, unique=True)
    is_link = models.BooleanField(default=False)  # only good for one browser sign-in
    created_by = models.CharField(max_length=128, default="")
    expires_at = models.FloatField(null=True)
    used_at = models.FloatField(null=True)
    revoked_at = models.FloatField(null=True)


class User(Identity):
    name = models.CharField(max_length=128, unique=True)
    password = models.CharField(max_length=256, default="")  # its hash
    subject = models.CharField(max_length=64, null=True, unique=True)  # a digest of OIDC's issuer and `sub`
    disabled = models.BooleanField(default=False)
    generation = models.PositiveIntegerField(default=0)  # sessions of an earlier one are over
    signed_in_at = models.FloatField(null=True)


class SignInAttempt(models.Model):
    """A password that was wrong, or is still being checked."""

    name_digest = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    at = models.FloatField(db_index=True)


class AuditEntry(models.Model):
    at = models.FloatField(db_index=True)
    actor = models.CharField(max_length=128, db_index=True)
    via = models.CharField(max_length=16)
    address = models.CharField(max_length=64, default="")
    action = models.CharField(max_length=200)
    namespace = models.CharField(max_length=63, default="")
    target = models.CharField(max_length=300, default="")
    outcome = models.CharField(max_length=16)
    status = models.PositiveSmallIntegerField(null=True)
    detail = models.TextField(default="")


class DeletedRun(models.Model):
    """Kept briefly, so that sockets in any process can tell those who may know of the run."""

    id = models.UUIDField(primary_key=True)
    home_namespace = models.CharField(max_length=63)
    at = models.FloatField(db_index=True)
