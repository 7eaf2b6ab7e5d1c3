"""`othello train dqn`."""

import runpy
from pathlib import Path

import othello_agents
from othello_gym.cli.flags import PARSING, Parsing

_SCRIPT = "dqn_from_mcts.py"


def dqn(
    *,
    out: Path | None = None,
    seed: int = 0,
    quick: bool = False,
    steps: int | None = None,
    self_play_steps: int | None = None,
    data: Path | None = None,
    reward: str = "shaped",
    augment: str = "rotations",
    size: int | None = None,
    device: str = "auto",
    flags: Parsing = PARSING,
) -> None:
    """Collect MCTS games, train both DQNs on them and one by self-play, and measure them.

    Args:
        out: The folder for the models, results.json and report.md; by default runs/dqn. An
            interrupted run resumes from it.
        seed: The same seed repeats the run.
        quick: Make a small run, which takes about a minute, in runs/dqn-quick.
        steps: The updates on the stored games for each network, in place of the defaults.
        self_play_steps: The updates of the afterstate network's self-play; 0 leaves that stage out.
        data: Learn from these games, not from new ones: anything that `othello inspect` reads.
        reward: shaped, outcome, margin or potential; or recorded, for history files, which trains
            the plain network only.
        augment: rotations, symmetries, start-symmetries or none.
        size: The board's size: 4, 6 or 8. By default that of the data, or else 6.
        device: Where torch trains: auto, cpu, cuda or mps.
    """
    script = runpy.run_path(str(_script()))
    run = othello_agents.DQNRun(
        out,
        seed=seed,
        quick=quick,
        stages=script["STAGES"],
        steps=steps,
        self_play_steps=self_play_steps,
        data=data,
        reward=reward,
        augment=augment,
        size=size,
        reading=flags.parsing(),
    )
    print(script["experiment"](run, device))


def _script() -> Path:
    """A wheel has a copy of the main experiment beside this file; a clone has the original."""
    here = Path(__file__).resolve()
    installed = here.with_name(_SCRIPT)
    return installed if installed.exists() else here.parents[4] / "experiments" / _SCRIPT
