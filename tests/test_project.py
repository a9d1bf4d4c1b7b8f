"""The manual, the package and the layers as a whole."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import settings_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == settings_table.manual()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


async def test_the_manuals_workflow_loads(agent, ws):
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tasks.md").read_text(), re.DOTALL)
    (ws / ".bob/workflows").mkdir(parents=True)
    (ws / ".bob/workflows/notes.yaml").write_text(example)
    assert len(agent.session.library.workflows["notes"].steps) == 4


def test_the_wheel_holds_every_data_file_and_the_themes(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [path for path in (ROOT / "bob_tui").rglob("*.*") if path.suffix != ".pyc"]
    wanted = {str(path.relative_to(ROOT)) for path in files}
    wanted |= {f"bob_tui/themes/{path.name}" for path in (ROOT / "themes").iterdir()}
    assert wanted - packed == set()


def test_help_imports_no_library():
    code = "import sys, bob_tui.cli.main; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert {"msgspec", "asyncio", "textual", "pydantic"} & set(done.stdout.split()) == set()
