import re

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda p: p.name
)
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    """Each page's examples run in order, with their budgets cut down."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    code = re.sub(r"\b(games|steps|total_timesteps)=[\d_]+", r"\1=2", code).replace(
        "mcts:1000", "mcts:10"
    )
    exec(compile(code, page.name, "exec"), {"__name__": "example"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_the_measured_leaderboard():
    measured = (ROOT / "experiments/results/leaderboard.md").read_text().split("\n\n")[1]
    assert measured in (ROOT / "README.md").read_text()
