"""What the manual shows is run: `sh` blocks, `python` blocks and whole specs. `text` blocks are not."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import hopfield_analog as ha

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_pages_code_runs(page, command, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "circuits", tmp_path / "circuits")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "yaml" and re.search("^network:", text, re.M):
            # A first line such as `# mine.yaml` names the file for the commands that follow.
            named = re.match(r"# (\w+\.yaml)", text)
            path = tmp_path / (named[1] if named else "spec.yaml")
            path.write_text(text, encoding="utf-8")
            ha.load(path)
        elif language == "sh":
            for line in re.findall(r"^hopfield-analog (.*)", text.replace("\\\n", ""), re.M):
                done = command(*shlex.split(line, comments=True))
                assert done.returncode == (1 if "exits 1" in line else 0), f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in ha.__all__ if not re.search(rf"`{name}\b", page)] == []
