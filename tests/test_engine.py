import os

import numpy as np

from helpers import python
from othello_gym.engine.bits import next_random
from othello_gym.engine.compiler import kernel

GAMES = """
import othello_gym, numba
from othello_gym.engine.bits import has_fast_pdep
print(has_fast_pdep(numba.core.registry.cpu_target.target_context))
for size in (4, 6, 8):
    games = othello_gym.collect([("mcts:30", "random")], games=10, size=size, progress=False)
    print(games.moves.tolist())
"""


def test_a_processor_without_vectors_or_pdep_plays_the_same_games():
    native = python(GAMES).splitlines()
    generic = python(GAMES, env=os.environ | {"NUMBA_CPU_NAME": "generic"}).splitlines()
    assert generic[0] == "False"
    assert native[1:] == generic[1:]


@kernel
def draw_in_pairs(state, words):
    for index in range(0, len(words), 2):
        state, words[index] = next_random(state)
        state, words[index + 1] = next_random(state)


def test_the_generator_is_splitmix64_although_its_state_overflows():
    words, expected, state = np.empty(1000, np.int64), [], 1234567
    draw_in_pairs(state, words)
    for _ in words:
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(word ^ word >> 31)
    assert words.view(np.uint64).tolist() == expected


def test_the_disk_cache_notices_an_edit_in_another_file(tmp_path):
    head = "from othello_gym.engine.compiler import inline, kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from othello_agents.inner import g\n@kernel\ndef f(): return g()"
    )
    code = (
        f"import othello_agents; othello_agents.__path__.append({str(tmp_path)!r})\n"
        "from othello_agents.outer import f; print(f(), len(f.stats.cache_hits))"
    )
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "inner.py").write_text(f"{head}@inline\ndef g(): return {value}")
        printed.append(python(code).strip())
    assert printed == ["1 0", "1 1", "22 0"]


def test_the_disk_cache_notices_an_edit_to_an_imported_constant(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from othello_gym.engine.compiler import kernel\n"
        "from othello_agents.inner import LIMIT, TABLE\n"
        "@kernel\ndef f(): return LIMIT + TABLE[1]"
    )
    code = (
        f"import othello_agents; othello_agents.__path__.append({str(tmp_path)!r})\n"
        "from othello_agents.outer import f; print(f(), len(f.stats.cache_hits))"
    )
    printed = []
    for limit, entry in ((1, 2), (1, 2), (10, 2), (10, 200)):
        constants = f"import numpy\nLIMIT, TABLE = {limit}, numpy.array([0, {entry}])"
        (tmp_path / "inner.py").write_text(constants)
        printed.append(python(code).strip())
    assert printed == ["3 0", "3 1", "12 0", "210 0"]


def test_the_environment_imports_no_torch_and_the_package_no_agents():
    python(
        "import sys, othello_gym, gymnasium\n"
        "assert 'othello_agents' not in sys.modules\n"
        "env = gymnasium.make('Othello6x6-v0', opponent='mcts:5'); env.reset(); env.step(22)\n"
        "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
