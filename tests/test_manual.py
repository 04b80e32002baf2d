"""The Python in the manual runs as it stands."""

import re
import sys

import pytest

from gpu_pz import _registry
from tests.helpers import ROOT, quick_only

# These have tests of their own: one builds files as it goes, and one needs other libraries.
TESTED_APART = ("writing-an-environment.md", "other-trainers.md")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if "```python" in page.read_text() and page.name not in TESTED_APART
]
# The games' own pages show options that each need a compile.
GUIDES = [page.name for page in PAGES if page.parent.name != "environments"]


@pytest.mark.parametrize("page", quick_only({page.name: [page] for page in PAGES}, *GUIDES))
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    """A block with a title is a file, which the others may use."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    text, names = page.read_text(), {"__name__": "__main__"}
    for title, code in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', text, re.S | re.M):
        (tmp_path / title).write_text(code)
        monkeypatch.delitem(sys.modules, title.removesuffix(".py"), raising=False)
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        lines_before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_before + block[1], str(page), "exec"), names)


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]), ids=lambda p: p.name
)
def test_every_link_to_a_file_leads_to_one(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
