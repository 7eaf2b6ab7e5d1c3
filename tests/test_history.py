import contextlib
import os
import pickle
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DATA, PUBLISHED, cells, slow_play
from othello_gym import DataError, load_games, transitions, write_history
from othello_gym.data import history, unpickling


@pytest.fixture
def files(tmp_path, games):
    return write_history(games[:30], tmp_path / "MCTS_900_vs_800_x30_0000000088_History")


def edit(path, change, protocol=4):
    path.write_bytes(pickle.dumps(change(pickle.loads(path.read_bytes())), protocol))


def test_written_files_have_the_published_layout(tmp_path, games):
    chosen = games[(games.moves[:, 0] == 22) & (games.moves[:, 1] == 26)]
    for color, path in enumerate(write_history(chosen, tmp_path / "run")):
        assert re.fullmatch(rf"run_P{color + 1}_\d{{4}}_\d{{4}}_\d{{6}}\.pth", path.name)
        rows, (state, action, after, paid, done) = pickle.loads(path.read_bytes()), PUBLISHED[color]
        assert [type(x) for x in rows[0]] == [np.ndarray, int, np.ndarray, np.float64, bool]
        assert rows[0][0].dtype == np.int8
        assert np.array_equal(rows[0][0], cells(state))
        assert np.array_equal(rows[0][2], cells(after))
        assert (rows[0][1], *rows[0][3:]) == (action, pytest.approx(paid), done)
        assert sum(row[4] for row in rows) == len(chosen) > 1
        assert all(np.array_equal(slow_play(row[0], row[1]), row[2]) for row in rows)


def test_a_file_a_folder_and_a_zip_give_the_same_games(files, games, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in files:
            archive.write(path, f"data/{path.name}")
            archive.writestr(f"__MACOSX/data/._{path.name}", "junk")
    loaded = load_games(*files)
    assert (
        loaded == load_games(files[1]) == load_games(tmp_path) == load_games(tmp_path / "all.zip")
    )
    assert np.array_equal(loaded.moves, games.moves[:30])
    assert loaded[0].white == "published mcts:800"
    for view in ("after-step", "next-turn"):  # the result is paid once in one, twice in the other
        assert transitions(loaded, view, reward="recorded").rewards == pytest.approx(
            transitions(loaded, view).rewards
        )


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_recorded_rewards_are_kept(files, protocol, tmp_path):
    for path in files:
        edit(
            path,
            lambda rows: [
                (s, np.int64(a), n, np.float64(a + 0.123), np.bool_(d)) for s, a, n, _, d in rows
            ],
            protocol,
        )
    loaded = load_games(*files)
    again = load_games(*write_history(loaded, tmp_path / "again"))
    for view in ("after-step", "next-turn"):
        rows = transitions(again, view, reward="recorded", augment="none")
        assert np.array_equal(rows.rewards, rows.actions + 0.123)


def test_files_saved_under_numpy_1():
    assert b"numpy.core.multiarray" in next((DATA / "history-numpy1").iterdir()).read_bytes()
    assert load_games(DATA / "history-numpy1").discs.tolist() == [[16, 20]]


def test_nothing_in_a_file_gets_to_run(files, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    edit(files[0], lambda rows: [*rows, Trap()])
    with pytest.raises(DataError, match=r"refers to '\w+\.mkdir'"):
        load_games(*files)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "both its players' files"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "cut off"),
        (lambda path: edit(path, lambda rows: {"weights": 1}), "more than lists"),
        (lambda path: edit(path, lambda rows: [1, 2]), "not a list of"),
        (lambda path: edit(path, lambda rows: rows[:1] * 5_000_001), "5,000,000 rows"),
        (lambda path: edit(path, lambda rows: rows[:-1]), "no end"),
        (lambda path: edit(path, lambda rows: rows[1:]), "move 2 is missing"),
        (
            lambda path: edit(path, lambda rows: [(s, a, -n, r, d) for s, a, n, r, d in rows]),
            "boards",
        ),
        (lambda path: edit(path, lambda rows: [(np.zeros(1000), *rows[-1][1:])]), "larger than a"),
        (lambda path: edit(path, lambda rows: [np.array([None])]), "only numbers"),
    ],
)
def test_damage_is_named(files, damage, message):
    damage(files[1])
    with pytest.raises(DataError, match=message):
        load_games(files[0])


def test_sizes_are_capped(files, monkeypatch):
    monkeypatch.setattr(history, "MAX_FILE_BYTES", 1000)
    with pytest.raises(DataError, match="limit of 1,000 bytes"):
        load_games(*files)


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_a_corrupted_pickle_is_read_or_raises_a_value_error(position, noise):
    whole = pickle.dumps([(np.zeros((6, 6), np.int8), 3, np.float64(1))], 4)
    position %= len(whole)
    with contextlib.suppress(ValueError):
        unpickling.loads(whole[:position] + noise + whole[position + len(noise) :])
    assert unpickling.loads(whole)[0][1:] == (3, 1.0)  # and it has left nothing behind
