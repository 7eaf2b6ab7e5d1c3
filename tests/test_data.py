import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import minari
import numpy as np
import pytest

import othello_gym
from helpers import DATA, OTHELLO, slow_play, started, wait_until
from othello_gym import DataError, Games, OthelloError, load_games, save_games, transitions
from othello_gym.data import folder as data_folder
from othello_gym.system import machine, storage

PAIRINGS = [("mcts:5", "random"), ("greedy", "mcts:5")]


def collect(pairings=PAIRINGS, **options):
    return othello_gym.collect(pairings, **{"games": 150, "progress": False} | options)


def test_the_published_grid():
    grid = othello_gym.published_grid()
    assert (len(set(grid)), grid[0], grid[-1]) == (100, ("mcts:100",) * 2, ("mcts:1000",) * 2)


def test_a_seed_gives_the_same_games_on_any_number_of_workers(tmp_path):
    games = collect(workers=1)
    assert games == collect(workers=3, out=tmp_path) == load_games(tmp_path) != collect(seed=1)
    assert len(np.unique(games.moves, axis=0)) == 300
    assert [(game.black, game.white) for game in games[[149, 150]]] == PAIRINGS


def test_a_killed_collection_loses_only_the_unfinished_batches(tmp_path):
    with started([*OTHELLO, "collect", "mcts:200", "mcts:200", "-n", 2000, "--out", tmp_path]):
        wait_until(lambda: len(list(tmp_path.glob("part-*"))) >= 2)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("part-*")}
    assert len(load_games(tmp_path, partial=True)) == 100 * len(kept) < 2000
    with pytest.raises(DataError, match="of its 20 parts"):
        load_games(tmp_path)
    same = {"pairings": [("mcts:200", "mcts:200")], "games": 2000}
    assert collect(**same, out=tmp_path) == collect(**same)
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())


def test_a_folder_refuses_other_settings(tmp_path):
    games = collect(out=tmp_path)
    with pytest.raises(DataError, match="seed: 0 there, 1 here"):
        collect(out=tmp_path, seed=1)
    with pytest.raises(DataError, match="already holds"):
        save_games(games[:1], tmp_path)
    assert load_games(tmp_path) == games


def rewrite(folder, **changes):
    with np.load(folder / "part-00000.npz") as stored:
        named = dict(stored)
    np.savez(
        folder / "part-00000.npz", **named | {k: change(named[k]) for k, change in changes.items()}
    )


def edit_manifest(folder, **changes):
    (folder / "games.json").write_text(
        json.dumps(json.loads((folder / "games.json").read_text()) | changes)
    )


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: cut(f / "part-00000.npz"), "cut off"),
        (lambda f: cut(f / "games.json"), "cut off"),
        (lambda f: edit_manifest(f, version=9), "version 9.*upgrade"),
        (lambda f: edit_manifest(f, size=8), "shape"),
        (lambda f: rewrite(f, moves=lambda m: m[:, ::-1]), "game 0: move \\d is illegal"),
        (lambda f: rewrite(f, moves=lambda m: m.astype(int) + 256), "illegal"),
        (
            lambda f: rewrite(f, moves=lambda m: np.where(np.arange(32) > 5, -1, m)),
            "move 7 is missing",
        ),
        (lambda f: rewrite(f, discs=lambda d: d[:, ::-1]), "results"),
        (lambda f: rewrite(f, labels=lambda names: names.astype(object)), "damaged"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_damage_is_named(tmp_path, games, damage, message):
    save_games(games, tmp_path)
    damage(tmp_path)
    with pytest.raises(DataError, match=message):
        load_games(tmp_path)


def test_version_1_of_data_sets_opens():
    games = load_games(DATA / "games-v1")
    assert (len(games), games[0].black, games.recorded_rewards[0, 0]) == (1, "py:os:abort", 0.35)
    assert games.discs.tolist() == [[16, 20]]


@pytest.mark.parametrize("view", ["after-step", "next-turn"])
@pytest.mark.parametrize(
    ("augment", "images"),
    [("none", 1), ("rotations", 4), ("start-symmetries", 4), ("symmetries", 8)],
)
def test_augmented_rows_obey_the_rules(games, view, augment, images):
    rows, count = transitions(games[:4], view, augment=augment), games[:4].move_count
    assert len(rows.dones) == images * count
    assert rows.dones.sum() == images * 4 * (1 if view == "after-step" else 2)
    assert len({state.tobytes() for state in rows.states[12::count]}) == images
    for state, action, next_state in zip(*rows[:3], strict=True):
        after = slow_play(state, action)
        assert (after != state).sum() > 1
        assert (
            np.array_equal(after, next_state)
            if view == "after-step"
            else next_state[after != 0].all()
        )
    if augment == "rotations":
        assert np.array_equal(rows.states[count + 12], np.rot90(rows.states[12]))


def test_bad_arguments(games):
    for call in (
        lambda: transitions(games, "both"),
        lambda: transitions(games, augment="mirror"),
        lambda: transitions(games, reward="recorded"),
        lambda: collect([]),
        lambda: collect(("random", "random")),
        lambda: collect(games=10**12),
        lambda: Games([[22, 22]]),
    ):
        with pytest.raises(OthelloError):
            call()


def test_minari_loads_the_export(tmp_path, monkeypatch, games):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    othello_gym.export_minari(games[:5], "othello/test-v0", reward="outcome")
    loaded = minari.load_dataset("othello/test-v0")
    rows, episodes = (
        transitions(games[:5], "next-turn", reward="outcome", augment="none"),
        list(loaded),
    )
    assert len(episodes) == 10
    assert np.array_equal(np.concatenate([e.observations[1:] for e in episodes]), rows.next_states)
    assert np.array_equal(np.concatenate([e.rewards for e in episodes]), rows.rewards)
    assert all(e.infos["action_mask"][0, e.actions[0]] for e in episodes)
    assert loaded.recover_environment().reset()[0].shape == (6, 6)
    with pytest.raises(DataError, match="already"):
        othello_gym.export_minari(games[:5], "othello/test-v0")


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize(
    "convert",
    [
        othello_gym.positions,
        lambda games: othello_gym.positions(games, "symmetries"),
        transitions,
        lambda games: transitions(games, augment="none"),
        lambda games: transitions(games, "next-turn", augment="none"),
        lambda games: transitions(games, reward="recorded", augment="none"),
        lambda games: othello_gym.sequences(games).boards,
    ],
)
def test_the_memory_check_covers_the_peak(monkeypatch, size, convert):
    moves = np.tile(collect([("random", "random")], games=20, size=size).moves, (25, 1))
    games, estimates = Games(moves, size=size, recorded_rewards=np.ones(moves.shape)), []
    convert(games[:1])  # compiles
    monkeypatch.setattr(machine, "require_memory", lambda what, needed: estimates.append(needed))
    tracemalloc.start()
    convert(games)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= estimates[0] <= 1.7 * peak


def test_of_two_simultaneous_saves_one_is_refused(tmp_path, games, monkeypatch):
    write_part, refused = data_folder.write_part, []

    def interrupted_by_another_save(*arguments):
        monkeypatch.undo()
        with ThreadPoolExecutor(1) as thread:
            refused.append(thread.submit(save_games, games[5:9], tmp_path).exception())
        write_part(*arguments)

    monkeypatch.setattr(data_folder, "write_part", interrupted_by_another_save)
    save_games(games[:2], tmp_path)
    assert "is in use" in str(refused[0])
    assert load_games(tmp_path) == games[:2]


def test_paths_may_begin_with_a_tilde(tmp_path, games, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for write, name, stored in [
        (save_games, "~/set", "~/set"),
        (othello_gym.write_transcripts, "~/games.txt", "~/games.txt"),
        (othello_gym.write_history, "~/history/run", "~/history"),
    ]:
        write(games[:2], name)
        assert np.array_equal(load_games(stored).moves, games.moves[:2])
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_arrays_are_read_from_an_open_file(tmp_path):
    storage.write_arrays(tmp_path / "a.npz", {"a": np.arange(3)})
    with (tmp_path / "a.npz").open("rb") as file:
        assert storage.read_arrays(file)["a"].tolist() == [0, 1, 2]
