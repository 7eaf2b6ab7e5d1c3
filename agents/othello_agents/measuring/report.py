"""The `Report` class, which writes report.md, its plots and results.json."""

import json
import re
from pathlib import Path
from typing import ClassVar

from othello_agents.measuring import display, page, plots
from othello_agents.measuring.results import Results
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

RESULTS, PAGE = "results.json", "report.md"

_PICTURE = re.compile(r"^!\[.*\]\(([\w-]+\.png)\)$", re.MULTILINE)


class Report(Results):
    """The result of `compare`. It prints as Markdown, and shows its plots in a notebook.

    Attributes:
        arms: For each arm's name, a list with each seed's `label`, `story`, `matches` and `grade`.
    """

    FORMAT: ClassVar = storage.Format("comparison", 2)

    def verdict(self) -> str:
        """Return one sentence on the strength of each arm."""
        return page.verdict(self)

    def save(self, out: PathLike) -> None:
        """Write report.md, its plots and results.json. They replace only an earlier such report."""
        with storage.locked(out) as folder:
            claim_report(folder, self.experiment)
            earlier = (folder / PAGE).read_bytes() if (folder / PAGE).exists() else b""
            self.FORMAT.write(folder / RESULTS, self.to_dict())
            parts = []
            for part in page.parts(self):
                if isinstance(part, page.Picture):
                    plots.save(part.draw(), folder / part.file)
                parts.append(str(part))
            text = "\n\n".join(parts) + "\n"
            storage.write_bytes(folder / PAGE, text.encode())
            for stale in set(_PICTURE.findall(earlier.decode(errors="replace"))):
                if page.is_ours(stale) and stale not in _PICTURE.findall(text):
                    (folder / stale).unlink(missing_ok=True)

    def __str__(self) -> str:
        return "\n\n".join(part for part in page.parts(self) if isinstance(part, str))

    def __repr__(self) -> str:
        return f"<Report on {self.size}x{self.size}: {', '.join(map(repr, self.arms))}>"

    def _repr_markdown_(self) -> str:
        return "\n\n".join(
            part if isinstance(part, str) else display.embedded(part.title, plots.png(part.draw()))
            for part in page.parts(self)
        )


def claim_report(folder: Path, experiment: str) -> None:
    """Make sure that writing a report replaces nothing but an earlier one of its experiment."""
    if (folder / RESULTS).exists():
        with storage.reading(folder / RESULTS):
            stored = json.loads((folder / RESULTS).read_bytes())
        kind = str(stored.get("format")) if isinstance(stored, dict) else ""
        if kind and stored.get("experiment", kind.removeprefix("othello-gym/")) == experiment:
            return
    for name in (RESULTS, PAGE):
        if (folder / name).exists():
            raise DataError(f"{folder} already holds another {name}; choose another folder")
