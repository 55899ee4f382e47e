from django.db import models


class Token(models.Model):
    name = models.CharField(max_length=128)
    digest = models.CharField(max_length=64, unique=True)
    is_link = models.BooleanField(default=False)  # only good for one browser sign-in
    created_at = models.FloatField()
    expires_at = models.FloatField(null=True)
    used_at = models.FloatField(null=True)
    revoked_at = models.FloatField(null=True)
