"""A stopped export loses nothing, and a repeated one adds nothing."""

import pickle
from pathlib import Path

import minari
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from othello_gym import (
    DataError,
    OthelloError,
    collect,
    export_minari,
    load_games,
    save_games,
    transitions,
    write_history,
)
from othello_gym.data import history, history_export, minari_export, pickling


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_collecting_history_twice_adds_nothing(othello, tmp_path):
    for seed in (0, 0, 1, 0):
        othello("collect", "random", "random", "-n", 3, "--seed", seed, "--rh", "old/run")
    assert (len(load_games("old")), len(names(tmp_path / "old"))) == (6, 4)


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_between_the_two_files_leaves_a_whole_folder(tmp_path, games, monkeypatch, renames):
    write_history(games[:2], tmp_path / "run")
    replace, done = Path.replace, []

    def dying(draft, path):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(replace(draft, path))

    with monkeypatch.context() as kill:
        kill.setattr(Path, "replace", dying)
        kill.setattr(history_export, "_recover", lambda prefix: None)  # a kill tidies nothing
        with pytest.raises(KeyboardInterrupt):
            write_history(games[2:5], tmp_path / "run")
    assert len(load_games(tmp_path)) == 2 + 3 * renames
    write_history(games[2:5], tmp_path / "run")
    assert np.array_equal(load_games(tmp_path).moves, games.moves[:5])
    assert [name[-4:] for name in names(tmp_path)] == [".pth"] * 4


def test_a_lone_file_is_named_and_a_repeat_completes_it(tmp_path, games):
    black, white = write_history(games[:2], tmp_path / "run[1]")
    white.unlink()
    with pytest.raises(DataError, match=r"_P1_.* has no partner"):
        load_games(tmp_path)
    assert write_history(games[:2], tmp_path / "run[1]") == (black, white)
    assert len(load_games(tmp_path)) == 2


def test_what_could_not_be_read_is_not_written(tmp_path, games, monkeypatch):
    widest = collect([("random", "random")], games=2, size=8, progress=False)
    black, _ = write_history(widest, tmp_path / "fits/run")
    bytes_per_row = black.stat().st_size / len(pickle.loads(black.read_bytes()))
    assert bytes_per_row * history.MAX_ROWS < history.MAX_FILE_BYTES
    monkeypatch.setattr(history, "MAX_ROWS", 100)
    with pytest.raises(OthelloError, match="at most 100 moves"):
        write_history(games, tmp_path / "run")
    assert names(tmp_path) == ["fits"]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_boards_of_any_layout_and_type(tmp_path, games, protocol):
    layouts = [np.asfortranarray, lambda board: board.astype(">f4"), lambda board: board]
    for path in write_history(games[:2], tmp_path / "run"):
        rows = enumerate(pickle.loads(path.read_bytes()))
        changed = [(layouts[n % 3](row[0]), *row[1:]) for n, row in rows]
        path.write_bytes(pickle.dumps(changed, protocol))
    assert np.array_equal(load_games(tmp_path).moves, games.moves[:2])


@pytest.mark.parametrize("claim", [b"r\xff\xff\xff\x7f", b"p99999999999\n", b"\x8e" + b"\xff" * 8])
def test_a_pickle_cannot_claim_more_than_it_holds(tmp_path, games, claim):
    black, _ = write_history(games[:1], tmp_path / "run")
    black.write_bytes(b"\x80\x04]" + claim + b".")
    with pytest.raises(DataError, match="not a complete pickle"):
        load_games(tmp_path)


@given(place=st.floats(0, 1), byte=st.integers(0, 255))
def test_the_bulk_reader_reads_only_what_the_unpickler_reads_alike(games, place, byte):
    rows = transitions(games[:1], augment="none")
    content = bytearray(pickling.beginning(6) + pickling.rows(rows) + pickling.END)
    assert all(map(np.array_equal, pickling.read(bytes(content)), rows))
    content[int(place * (len(content) - 1))] = byte
    if found := pickling.read(bytes(content)):
        for column, unpickled in zip(found, zip(*pickle.loads(content), strict=True), strict=True):
            assert np.array_equal(column, unpickled, equal_nan=True)


def test_a_damaged_part_says_what_to_do(tmp_path, games):
    save_games(games, tmp_path)
    (tmp_path / "part-00000.npz").write_bytes(b"")
    with pytest.raises(DataError, match=r"run the same collection .* delete part-00000\.npz"):
        load_games(tmp_path)


def test_a_stopped_minari_export_blocks_no_retry(tmp_path, monkeypatch, games):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def interrupted(games, reward):
        assert not minari.list_local_datasets()  # what a kill would leave
        raise KeyboardInterrupt

    with monkeypatch.context() as stop:
        stop.setattr(minari_export, "_episodes", interrupted)
        with pytest.raises(KeyboardInterrupt):
            export_minari(games[:1], "othello/test-v0")
    exported = export_minari(games[:1], "othello/test-v0")
    assert exported.total_steps == games[:1].move_count
    assert not list(tmp_path.rglob("*.draft"))
    assert exported.recover_environment().spec.max_episode_steps == 36  # for d3rlpy


def test_torchrl_loads_the_minari_export(tmp_path, monkeypatch, games):
    from torchrl.data.datasets import MinariExperienceReplay

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    export_minari(games[:2], "othello/test-v0")
    buffer = MinariExperienceReplay(
        "othello/test-v0", 4, root=tmp_path / "rl", download=False, load_from_local_minari=True
    )
    assert len(buffer) == games[:2].move_count
    assert buffer.sample()["observation"].shape == (4, 6, 6)
