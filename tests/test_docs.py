"""The manual against the code. `make docs` also checks the links' anchors."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import sys
import textwrap
import tomllib

import pytest

from helpers import ROOT
from othello_agents import compare, rating_curve
from othello_gym import check_agent, cli

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
SLOW_EXAMPLES = {"onnx.md": pytest.mark.libraries}
NOT_A_RESULT = re.compile(r"^\s*$|^None$|\bnan\b| object at 0x")


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?) *```", page.read_text("utf-8"), re.DOTALL)
    return "\n".join(map(textwrap.dedent, found))


def each_page(language=None):
    pages = [page for page in PAGES if not language or blocks(page, language)]
    if language == "python":
        pages = [pytest.param(page, marks=SLOW_EXAMPLES.get(page.name, ())) for page in pages]
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


@each_page("python")
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_the_python_examples_print_what_they_promise(page, tmp_path, monkeypatch, caplog):
    """Each page's examples run in order, with their budgets cut down."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "othello_gym")  # and restores the level, which an example changes
    code = re.sub(r"\b(games|steps|total_timesteps)=[\d_]+", r"\1=2", blocks(page, "python"))
    code = re.sub(r"(, steps = .*), [\d_]+$", r"\1, 40", code, flags=re.MULTILINE)
    code, printed = code.replace("mcts:1000", "mcts:10"), {}

    def record(*values, sep=" "):
        printed[sys._getframe(1).f_lineno] = sep.join(map(str, values))

    exec(compile(code, page.name, "exec"), {"__name__": "example", "print": record})

    assert printed
    for number, line in enumerate(code.split("\n"), 1):
        if line.lstrip().startswith("print("):
            assert not NOT_A_RESULT.search(printed[number]), f"{line} prints {printed[number]}"
            expected = line.partition("  # prints: ")[2] or "..."
            matches = doctest.OutputChecker().check_output(
                expected, printed[number], doctest.ELLIPSIS
            )
            assert matches, f"{line} prints {printed[number]}"


@each_page("sh")
def test_the_shell_examples_use_real_commands_and_flags(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for line in blocks(page, "sh").replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["othello", *words]:
                cli._application(words[0]).parse_args(words, exit_on_error=False)
            case ["make", target, *_]:
                assert target in targets
            case ["python", script, *words] if script.startswith("experiments/"):
                source = (ROOT / script).read_text("utf-8")
                parameters = re.search(r"def main\((.*?)\) ->", source, re.DOTALL)[1]
                for flag in (word[2:] for word in words if word.startswith("--")):
                    assert re.search(rf"\b{flag.replace('-', '_')}: ", parameters), line


@each_page()
def test_links_and_dotted_names_lead_somewhere(page):
    text = page.read_text("utf-8")
    targets = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    groups = ("othello_gym.agents", "othello_gym.commands")  # of entry points
    for name in set(re.findall(r"`(othello_(?:gym|agents)(?:\.\w+)+)[`(]", text)) - set(groups):
        pkgutil.resolve_name(name)


def test_the_index_lists_every_page():
    listed = re.findall(r"^- \[.+?\]\((.+?)\)", (DOCS / "index.md").read_text("utf-8"), re.M)
    unlisted = set(PAGES) - {DOCS / name for name in listed}
    assert unlisted == {ROOT / "README.md", DOCS / "index.md"}


def test_the_reference_has_every_public_name():
    stable = (DOCS / "development.md").read_text("utf-8").split("`__all__` of")[1].split(". ")[0]
    modules = re.findall("`(.+?)`", stable)
    names = [f"{m}.{name}" for m in modules for name in importlib.import_module(m).__all__]
    reference = "".join(page.read_text("utf-8") for page in DOCS.glob("reference/*.md"))
    assert "othello_agents.puct.search" in names
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_the_tables_of_defaults_are_current():
    manual = runpy.run_path(DOCS / "manual.py")
    page = manual["DEFAULTS_PAGE"].read_text("utf-8")
    assert len(manual["DEFAULTS_TABLE"].findall(page)) == 3
    assert manual["with_current_defaults"](page) == page, "run python docs/manual.py"


def test_the_diagram_shows_the_enforced_layers():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = [layer for each in contracts["contracts"] for layer in each.get("layers", [])]
    rows = re.findall(r"^  (.{39})", blocks(DOCS / "development.md", "text"), re.MULTILINE)
    assert [row.split() for row in rows] == [re.findall(r"\w+", layer) for layer in layers]


def test_the_example_learner_learns_and_is_reported(tmp_path):
    learner = runpy.run_path(DOCS / "example_learner.py")["MonteCarlo"]
    model = learner(size=4, seed=0).learn_by_self_play(300, rounds=2, out=tmp_path, snapshots=True)
    check_agent(model.as_agent(), size=4)
    report = compare({"mine": learner.load(tmp_path)}, ["random"], games=240)
    assert report.size == 4 and report.intervals["mine"]["random"][0] > 0.6
    assert "300 updates by self-play" in str(report)
    curve = rating_curve(tmp_path, learner=learner, games=2)
    assert [point.updates for point in curve.points] == [150, 300]


def test_the_readme_shows_the_measured_leaderboard():
    measured = (ROOT / "experiments/results/leaderboard.md").read_text("utf-8").split("\n\n")[1]
    assert measured in (ROOT / "README.md").read_text("utf-8")
