"""Makes docs/images/run.png from the demo's server. Needs a built dashboard; options go to `serve`."""

import re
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
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 620}, device_scale_factor=1.5)
            page.goto(server.link)
            run = server.submit((ROOT / "examples/pod-loss.yaml").read_text(), "default", check="replicas")
            page.goto(f"{server.url}/runs/{run.id}")
            # By then the pod has been killed, and the run is still going.
            page.get_by_text(re.compile(r"\b([7-9]|\d\d) probes")).wait_for(timeout=90_000)
            page.screenshot(path=ROOT / "docs/images/run.png")
    finally:
        # It takes its sandbox down as it ends.
        server.process.popen.terminate()
        server.process.wait()
