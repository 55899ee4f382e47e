import os
import subprocess
import sys

from tests.support.product import ROOT


def test_the_dashboards_types_are_those_of_the_openapi_document(tmp_path):
    frontend, fresh = ROOT / "frontend", tmp_path / "schema.d.ts"
    assert (frontend / "node_modules").is_dir(), "The front end is not set up: run `make dashboard`."
    subprocess.run(
        ["node", "scripts/generate-types.js", fresh],
        cwd=frontend,
        env={**os.environ, "PYTHON": sys.executable},
        check=True,
    )
    is_current = fresh.read_text() == (frontend / "src/shared/api/schema.d.ts").read_text()
    assert is_current, "The API has changed: run `npm run types` in frontend/, and commit the result."
