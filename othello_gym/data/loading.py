"""One door for every kind of file that holds games."""

from pathlib import Path

from othello_gym.data import folder, history, transcripts
from othello_gym.data.games import Games
from othello_gym.errors import DataError
from othello_gym.storage import PathLike


def load_games(path: PathLike, *more: PathLike, size: int = 6, partial: bool = False) -> Games:
    """Read games, and check them against the rules.

    A path may be a data set's folder, a history file (.pth), a folder or zip of history files, or
    a text file with one transcript a line.

    Args:
        size: the board size of transcripts; the other kinds know theirs.
        partial: accept a collection that has not finished.
    """
    parts, loose = [], []
    for source in map(Path, (path, *more)):
        if (source / folder.MANIFEST).exists():
            parts.append(folder.read_folder(source, partial=partial))
        elif source.name == folder.MANIFEST:
            parts.append(folder.read_folder(source.parent, partial=partial))
        elif source.is_dir():
            found = [file for file in source.rglob("*") if history.is_history(file)]
            if not found:
                raise DataError(f"{source} holds neither a {folder.MANIFEST} nor history files")
            loose += found
        elif source.suffix.lower() == history.SUFFIX:
            loose.append(source)
        elif source.suffix.lower() == ".zip":
            parts.append(history.read_zip(source))
        else:
            parts.append(transcripts.read_transcripts(source, size))
    return Games.concatenate([*parts, history.read_files(loose)] if loose else parts)
