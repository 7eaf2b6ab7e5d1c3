"""How storing, loading and pre-filling grow with the number of games."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor

import othello_agents
from benchmarks import Section, timed
from benchmarks.memory import peak_megabytes
from othello_gym import Games, collect, load_games, save_games


def measure(games: Games) -> tuple[list[float], float, float]:
    """In a process of its own: three times, the buffer's megabytes, and the process's peak."""
    othello_agents.prefill(othello_agents.OthelloDQN(buffer_size=2000), games[:10])
    with tempfile.TemporaryDirectory() as folder:
        _, storing = timed(save_games, games, folder)
        loaded, loading = timed(load_games, folder)
    model = othello_agents.OthelloDQN(buffer_size=othello_agents.buffer_size_for(loaded))
    _, filling = timed(othello_agents.prefill, model, loaded)
    buffer = sum(getattr(part, "nbytes", 0) for part in vars(model.replay_buffer).values())
    return [storing, loading, filling], buffer / 1e6, peak_megabytes()


def data_sets() -> Section:
    games, rows, totals = collect([("random", "random")], games=100_000, progress=False), [], []
    for count in (10_000, 100_000):
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes:
            runs = processes.map(measure, [games[:count]] * 3)
            times, buffer, peak = sorted(runs, key=lambda run: sum(run[0]))[1]
        totals.append(sum(times))
        figures = [f"{totals[-1] / totals[0]:.1f}", f"{buffer:,.0f}", f"{peak - buffer:,.0f}"]
        rows.append([f"{count:,}", *(f"{seconds:.2f}" for seconds in times), *figures])
    return (
        "Data sets",
        "Random 6x6 games, with 4 rotations; the median of 3 runs. The last column is the peak of"
        " the whole process, torch included, less the buffer.",
        [
            "Games",
            "Store, s",
            "Load, s",
            "Pre-fill, s",
            "x the first",
            "Buffer, MB",
            "Other memory, MB",
        ],
        rows,
    )
