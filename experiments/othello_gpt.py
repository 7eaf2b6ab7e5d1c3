"""A tiny Othello-GPT: does a transformer that sees only moves learn the board?

The model learns to predict the next move of random 6x6 games (Li et al., 2023). A linear probe then
reads each square as empty, mine or theirs from its activations (Nanda et al., 2023). The same
model without training is the control, which shows what a probe can read from the moves alone.
Many games begin alike, so both are scored only on move sequences that neither has learned from.
"""

from pathlib import Path

import numpy as np
import torch
from matplotlib import pyplot
from torch import nn
from torch.nn import functional

import othello_gym
from othello_gym.cli import run_script

SIZE = 6
LENGTH = SIZE * SIZE - 4  # the longest game, and the number of tokens besides the padding
WIDTH, LAYERS, HEADS = 96, 3, 6
BATCH, LEARNING_RATE = 64, 4e-3
PROBE_LAYER, PROBE_STEPS = 2, 60  # the probe reads the output of this many layers
PROBE_GAMES, TEST_GAMES = 1500, 1000
PICTURED_MOVE = 15  # counted from 0


class GPT(nn.Module):
    """A decoder-only transformer."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(LENGTH + 1, WIDTH)
        self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, HEADS, 2 * WIDTH, 0, batch_first=True, norm_first=True
            )
            for _ in range(LAYERS)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, LENGTH + 1))

    def activations(self, tokens: torch.Tensor, layers: int) -> torch.Tensor:
        """The residual stream `(games, moves, WIDTH)` after the first `layers` layers."""
        stream = 0.3 * (self.embedding(tokens) + self.positions[: tokens.shape[1]])
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
        for layer in list(self.layers)[:layers]:
            stream = layer(stream, mask, is_causal=True)
        return stream

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The logits of the next token, after each token."""
        return self.head(self.activations(tokens, LAYERS))


def train(model: GPT, tokens: np.ndarray) -> None:
    """Predict the next token, seeing each game once."""
    batches = torch.from_numpy(tokens).split(BATCH)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, len(batches), pct_start=0.1, cycle_momentum=False
    )
    for step, batch in enumerate(batches, 1):
        logits = model(batch[:, :-1].long())
        loss = functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].long().flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"Step {step:,} of {len(batches):,}: loss {loss.item():.3f}", flush=True)


def is_unseen(tokens: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each token, whether no known game begins with the moves up to and including it."""
    # In alphabetical order, the longest shared beginning is that with one of the two neighbours.
    ordered = np.sort(known.view(f"S{LENGTH}")[:, 0])
    places = np.searchsorted(ordered, tokens.view(f"S{LENGTH}")[:, 0])
    neighbours = ordered.take([places - 1, places], mode="clip")[..., None].view(np.int8)
    return np.logical_or.accumulate(neighbours != tokens, axis=2).min(axis=0)


@torch.no_grad()
def legal_share(model: GPT, data: othello_gym.Sequences, scored: np.ndarray) -> float:
    """How often the model's most likely next token is a legal move."""
    predicted = model(torch.from_numpy(data.tokens).long()).argmax(dim=2).numpy()
    actions = data.actions[predicted]
    is_legal = np.take_along_axis(data.masks, actions[..., None], axis=2)[..., 0] & (predicted > 0)
    return float(is_legal[scored].mean())


@torch.no_grad()
def probe_data(
    model: GPT, data: othello_gym.Sequences, chosen: np.ndarray
) -> tuple[torch.Tensor, torch.Tensor]:
    """Activations, and each square's class (0 theirs, 1 empty, 2 mine) for the next player."""
    stream = model.activations(torch.from_numpy(data.tokens).long(), PROBE_LAYER)
    sign = np.where(data.to_play == othello_gym.BLACK, 1, -1)
    classes = torch.from_numpy(data.boards * sign[..., None, None] + 1).flatten(2)
    return stream[torch.from_numpy(chosen)], classes[torch.from_numpy(chosen)]


def fit_probe(inputs: torch.Tensor, classes: torch.Tensor) -> nn.Module:
    """Logistic regression from the activations to the three classes of each square."""
    probe = nn.Sequential(nn.Linear(WIDTH, 3 * SIZE**2), nn.Unflatten(1, (3, SIZE**2)))
    optimizer = torch.optim.LBFGS(
        probe.parameters(), max_iter=PROBE_STEPS, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = functional.cross_entropy(probe(inputs), classes)
        value.backward()
        return value

    optimizer.step(loss)
    return probe.requires_grad_(False)


def draw(boards: dict[str, np.ndarray], to_play: int, out: Path) -> None:
    """Draw the true board, which comes first, and the probes' boards with their errors marked."""
    figure, panels = pyplot.subplots(1, len(boards), figsize=(12, 4.4), layout="constrained")
    truth = next(iter(boards.values()))
    for panel, (title, cells) in zip(panels, boards.items(), strict=True):
        wrong = np.flatnonzero(cells != truth).tolist()
        board = othello_gym.Board.from_array(cells.reshape(SIZE, SIZE), to_play)
        caption = "Dots are legal moves" if cells is truth else f"Wrong squares (x): {len(wrong)}"
        panel.imshow(board.draw(dict.fromkeys(wrong, "x"), caption=caption))
        panel.set_title(title)
        panel.set_axis_off()
    out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(out)
    pyplot.close(figure)


def main(*, steps: int = 4000, seed: int = 0, out: Path = Path("runs/othello-gpt.png")) -> None:
    """Train the model, probe it and an untrained control, and draw what the probes read.

    Args:
        steps: Training steps, each on a new batch of games.
        seed: The same seed repeats the run.
        out: The picture to write.
    """
    torch.manual_seed(seed)
    count = TEST_GAMES + PROBE_GAMES + steps * BATCH
    games = othello_gym.collect([("random", "random")], games=count, size=SIZE, seed=seed)
    data = othello_gym.sequences(games)
    test, probing = data[:TEST_GAMES], data[TEST_GAMES : TEST_GAMES + PROBE_GAMES]

    models = {"Trained": GPT(), "Untrained": GPT()}
    train(models["Trained"], data.tokens[TEST_GAMES + PROBE_GAMES :])

    scored = (test.to_play >= 0) & is_unseen(test.tokens, data.tokens[TEST_GAMES:])
    print(f"Scoring the {scored.sum():,} unseen of {(test.to_play >= 0).sum():,} test positions")
    game_of, move_of = np.nonzero(scored)
    shown = np.flatnonzero(move_of == PICTURED_MOVE)[0]
    boards = {}
    for name, model in models.items():
        probe = fit_probe(*probe_data(model, probing, probing.to_play >= 0))
        inputs, classes = probe_data(model, test, scored)
        predicted = probe(inputs).argmax(dim=1)
        correct = (predicted == classes).float()
        print(
            f"{name}: legal moves {legal_share(model, test, scored):.1%}, probe accuracy"
            f" {correct.mean():.1%} ({correct[classes != 1].mean():.1%} on occupied squares)"
        )
        boards[f"The board after move {PICTURED_MOVE + 1}"] = classes[shown].numpy() - 1
        boards[f"Probe of the {name.lower()} model"] = predicted[shown].numpy() - 1
    draw(boards, int(test.to_play[game_of[shown], PICTURED_MOVE]), out)
    print(f"Wrote {out}")


if __name__ == "__main__":
    run_script(main)
