"""Makes docs/images/run.png from the demo's server. Needs a built dashboard; options go to `serve`."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from tests.support.product import Pullcord, Run  # noqa: E402

with tempfile.TemporaryDirectory() as folder, Pullcord(Path(folder), "") as pullcord:
    server = pullcord.serve("--demo", *sys.argv[1:])
    try:
        healing = server.http.get("runs", params={"name": "self-healing"}).json()["results"][0]
        Run(server, healing["id"]).ends("Succeeded")
        # With one replica the service does not survive, and the picture shows a check pulling the cord.
        example = (ROOT / "examples/pod-loss.yaml").read_text()
        run = server.submit(example, "default", check="replicas", replicas=1).ends("Aborted")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 700}, device_scale_factor=1.5)
            page.goto(server.link)
            page.goto(f"{server.url}/runs/{run.id}")
            page.get_by_text("Cleanup verified").wait_for()
            page.screenshot(path=ROOT / "docs/images/run.png")
    finally:
        # It takes its sandbox down as it ends.
        server.process.popen.terminate()
        server.process.wait()
