"""A Sphinx extension that turns our plain Markdown pages into the manual.

- The navigation follows the headings and links of `index.md`.
- In `reference/`, a list item that is only a dotted name becomes that object's documentation.
- A comment such as `<!-- generated: commands -->` becomes text that is generated from the code.
- Run as a script, it rewrites the tables of default hyperparameters, which a clone must show too.
- The notebook, and each Python file that a page links to, become pages of the site.
"""

from __future__ import annotations

import dataclasses
import inspect
import json
import pkgutil
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

from cyclopts.docs.markdown import generate_markdown_docs

from othello_agents import AlphaZero, MuZero
from othello_agents.dqn.config import BUILT_IN, DEFAULTS, OWN
from othello_gym import cli
from othello_gym.agent_api import plugins

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.config import Config

ROOT = Path(__file__).resolve().parent.parent
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")
LISTED_NAME = re.compile(r"^- `(othello_\w+(?:\.\w+)+)`$", re.MULTILINE)
DEFAULTS_PAGE = ROOT / "docs/reference/hyperparameters.md"
DEFAULTS_TABLE = re.compile(r'^\| Argument \| `".*(?:\n\|.*)*', re.MULTILINE)
PLACEHOLDER = re.compile(r"<!-- generated: (.+) -->")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", include_linked_files)
    app.connect("source-read", convert)
    app.connect("autodoc-process-docstring", prepare_docstring, priority=400)  # before Napoleon


def include_linked_files(app: Sphinx, config: Config) -> None:
    """The site has every page and script that can be reached by links from the index."""
    reached, waiting = set(), [ROOT / "docs/index.md"]
    while waiting:
        reached.add(path := waiting.pop())
        if path.suffix != ".py":
            targets = ((path.parent / t).resolve() for t in LINK.findall(path.read_text("utf-8")))
            pages = {t for t in targets if t.suffix in config.source_suffix and t.exists()}
            waiting += pages - reached
    config.include_patterns = [path.relative_to(ROOT).as_posix() for path in reached]


def convert(app: Sphinx, name: str, source: list[str]) -> None:
    """Rewrite a file's text as the Markdown that MyST should see."""
    text, suffix = source[0], Path(app.env.doc2path(name)).suffix
    if suffix == ".py":
        text = f"# `{name}.py`\n\n{fenced('python', text)}"
    elif suffix == ".ipynb":
        text = notebook(text, f"/{name}{suffix}")
    elif name == app.config.root_doc:
        text += navigation(text)
    elif name.startswith("docs/reference/"):
        text = LISTED_NAME.sub(lambda found: autodoc(found[1]), text)
        text = PLACEHOLDER.sub(lambda found: GENERATORS[found[1]](), text)
    outside_navigation = suffix == ".py" or not name.startswith("docs/")
    source[0] = f"---\norphan: true\n---\n{text}" if outside_navigation else text


def fenced(kind: str, text: str) -> str:
    return f"\n````{kind}\n{text.rstrip()}\n````\n"


def navigation(index: str) -> str:
    """A hidden table of contents for each section of the index, from its list of links."""
    tables = []
    for section in index.split("\n## ")[1:]:
        links = re.findall(r"^- \[(.+?)\]\((.+?)\.\w+\)", section, re.MULTILINE)
        entries = "\n".join(f"{title} <{page}>" for title, page in links)
        caption = section.partition("\n")[0]
        tables.append(fenced("{toctree}", f":hidden:\n:caption: {caption}\n\n{entries}"))
    return "".join(tables)


def notebook(text: str, path: str) -> str:
    parts = []
    for cell in json.loads(text)["cells"]:
        source = "".join(cell["source"])
        parts.append(fenced("python", source) if cell["cell_type"] == "code" else source)
        parts += [shown(output["data"]) for output in cell.get("outputs", ())]
    return "\n\n".join([*parts, f"{{download}}`Download this notebook <{path}>`"])


def shown(data: Mapping[str, Any]) -> str:
    """A cell's output, in the richest form that it has."""
    text = {kind: "".join(lines) for kind, lines in data.items()}
    if "image/png" in text:
        text["text/html"] = f'<img alt="" src="data:image/png;base64,{text["image/png"].strip()}">'
    if "text/html" in text:
        return fenced("{raw} html", text["text/html"])
    return text.get("text/markdown") or fenced("text", text["text/plain"])


def autodoc(name: str, members: bool = True) -> str:
    """The directive that documents an object. Members from other libraries are left out."""
    thing = pkgutil.resolve_name(name)
    if not inspect.isclass(thing):
        lines = [f".. autofunction:: {name}"]
    else:
        foreign = [b.__name__ for b in thing.__mro__ if not b.__module__.startswith("othello_")]
        lines = [f".. autoclass:: {name}"]
        if members:
            lines += [":members:", f":inherited-members: {', '.join(foreign)}"]
    return fenced("{eval-rst}", "\n   ".join(lines))


def prepare_docstring(
    app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]
) -> None:
    if lines and lines[0].startswith("Alias for field number"):
        lines.clear()  # a NamedTuple's automatic text
    elif lines and kind in ("attribute", "property"):
        lines[0] = f": {lines[0]}"  # Napoleon takes whatever precedes the first colon for a type


def commands() -> str:
    with mock.patch("sys.argv", ["othello"]):  # the usage lines take the program's name from here
        app = cli._application("--help")
        return generate_markdown_docs(app, heading_level=2, generate_toc=False, no_root_title=True)


def agents() -> str:
    return "\n".join(
        f"### `{name}`\n{autodoc(f'{point.module}.{point.attr}', members=False)}"
        for name, point in plugins.installed(plugins.AGENTS).items()
    )


def dqn_defaults() -> str:
    return defaults_table({network: DEFAULTS[network] for network in (*BUILT_IN, OWN)})


def zero_defaults(learner: Any) -> str:
    return defaults_table(
        {
            network: {k: v for k, v in vars(defaults).items() if k != "network"}
            for network, defaults in learner.DEFAULTS.items()
        }
    )


def defaults_table(networks: Mapping[str, Mapping[str, Any]]) -> str:
    """A row for each hyperparameter, and a column for each kind of network."""
    header = ["Argument", *("Your network" if n == OWN else f'`"{n}"`' for n in networks)]
    names = sorted({name for values in networks.values() for name in values})
    rows = [
        [f"`{name}`", *(as_code(v[name]) if name in v else "" for v in networks.values())]
        for name in names
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def as_code(value: Any) -> str:
    """A value as one would type it. A dataclass shows only what differs from its defaults."""
    if not dataclasses.is_dataclass(value):
        return f"`{value!r}`"
    changed = (f"{k}={v!r}" for k, v in vars(value).items() if v != getattr(type(value), k))
    return f"`{type(value).__name__}({', '.join(changed)})`"


GENERATORS = {"commands": commands, "agents": agents}


def with_current_defaults(page: str) -> str:
    tables = iter([dqn_defaults(), zero_defaults(AlphaZero), zero_defaults(MuZero)])
    return DEFAULTS_TABLE.sub(lambda _: next(tables), page)


if __name__ == "__main__":
    DEFAULTS_PAGE.write_text(with_current_defaults(DEFAULTS_PAGE.read_text("utf-8")), "utf-8")
