"""`othello train dqn`."""

from functools import partial
from pathlib import Path
from typing import Any

import othello_agents
from othello_agents.commands.train.reading import reading_options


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
    skip_unfinished: bool = False,
    encoding: str | None = None,
) -> None:
    """Collect MCTS games, train both DQNs on them and one by self-play, and measure them.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
            A stopped run goes on from it.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
        steps: Updates on the stored games for each network, in place of the defaults.
        self_play_steps: Updates of the afterstate network's self-play; 0 leaves that stage out.
        data: Learn from these games, not from a new grid: anything that `othello inspect` reads.
        reward: shaped, outcome, margin or potential; or recorded, for history files, which trains
            the plain network only.
        augment: rotations, symmetries, start-symmetries or none.
        size: Of the board: 4, 6 or 8. By default that of the data, or else 6.
        device: Where torch trains: auto, cpu, cuda or mps.
        skip_unfinished: Leave out the data's unfinished games.
        encoding: Of the data's text files, if it is not UTF-8.
    """
    run = othello_agents.DQNRun(
        out,
        seed=seed,
        quick=quick,
        steps=steps,
        self_play_steps=self_play_steps,
        data=data,
        reward=reward,
        augment=augment,
        size=size,
        reading=reading_options(skip_unfinished, encoding),
    )
    games = run.games()

    def train(network: str) -> dict[str, Any]:
        options: dict[str, Any] = {
            "reward": reward,
            "size": run.size,
            "seed": seed,
            "device": device,
        }
        model = othello_agents.OthelloDQN(network, buffer_size=run.buffer_size(games), **options)
        othello_agents.prefill(model, games, augment=augment)
        model.learn_offline(run.steps[network], out=run.out / network, evaluate=run.evaluate)
        agents = {network: model.as_agent()}
        if run.self_play_steps and network == list(run.steps)[-1]:
            folder = run.out / "self-play"
            model.learn_by_self_play(run.self_play_steps, out=folder, evaluate=run.evaluate)
            agents["self-play"] = model.as_agent()
        return agents

    arms = othello_agents.side_by_side(*(partial(train, network) for network in run.steps))
    print(run.report(games, *arms))
