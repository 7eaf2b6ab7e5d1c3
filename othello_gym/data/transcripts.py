"""Games as a file of transcripts, which `data.readers.lines` reads."""

from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.loading import MAX_GAMES
from othello_gym.data.plies import NO_MOVE
from othello_gym.data.readers.choosing import MAX_BYTES
from othello_gym.errors import OthelloError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike


def write_transcripts(games: Games, path: PathLike) -> None:
    """Write games to a text file, one transcript per line, replacing any file of that name.

    Args:
        games: the games to write. The players' names are not written.
        path: the file, which `load_games` can read.
    """
    if 3 * games.move_count > MAX_BYTES or len(games) > MAX_GAMES:
        raise OthelloError(
            f"a file of transcripts holds at most {MAX_GAMES:,} games and {MAX_BYTES:,} bytes;"
            " write fewer at a time"
        )
    names = list(map(Board(size=games.size).square, range(games.size**2)))
    lines = (" ".join([names[a] for a in row.tolist() if a != NO_MOVE]) for row in games.moves)
    storage.write_bytes(path, "".join(f"{line}\n" for line in lines).encode())
