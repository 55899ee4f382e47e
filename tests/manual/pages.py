import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """Each with its place, such as `cli.md:12`."""
    text = page.read_text()
    for block in re.finditer(rf"(?ms)^ *```{language}\n(.*?)^ *```$", text):
        yield f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}", textwrap.dedent(block[1])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())
