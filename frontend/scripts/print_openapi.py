"""Prints the API's OpenAPI document, with no server or database."""

import json
import os
import sys
import tempfile
from pathlib import Path

import django

sys.path.insert(0, str(Path(__file__).parents[2]))

with tempfile.TemporaryDirectory() as home:
    os.environ.update(PULLCORD_HOME=home, DJANGO_SETTINGS_MODULE="workflows_app.settings")
    django.setup()
    from workflows_app.api.pages import openapi_document

    json.dump(openapi_document(), sys.stdout)
