"""Replaces the files of a folder, all of them or none."""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from detect_eval.disk import draft_name, writing
from detect_eval.formats.parsing.folders import UNFINISHED

# What a system answers where a folder cannot be rebuilt beside itself, or renamed.
_IMMOVABLE = {errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.EXDEV}
_NO_HARD_LINKS = {errno.EMLINK, errno.ENOSYS, errno.ENOTSUP, errno.EINVAL}
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def replace_folder(folder: Path, files: Mapping[str, bytes], stale: Collection[Path]) -> None:
    """Writes the files and removes the stale ones, both named by their paths in the folder. All else stays."""
    with writing(folder):
        target = Path(os.path.realpath(folder))
        target.parent.mkdir(parents=True, exist_ok=True)
        places = places_of(target, files)
        try:
            _replace_from_beside(target, files, {*places, *stale})
        except OSError as error:
            if error.errno not in _IMMOVABLE | _NO_HARD_LINKS or not target.is_dir():
                raise
            _replace_from_within(target, files, places, stale)


def places_of(folder: Path, names: Iterable[str]) -> set[Path]:
    """Where new files go: each path is cut at its first step that is no real folder, so it never crosses a link."""
    places = set()
    for name in names:
        path = Path(name)
        place = next((step for step in reversed(path.parents[:-1]) if not _is_real_folder(folder / step)), path)
        entry = folder / place
        if _is_real_folder(entry) or (place != path and entry.exists() and not entry.is_symlink()):
            raise OSError(f"something else is in the way of {name}")
        places.add(place)
    return places


def _marked(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith("."))
        if UNFINISHED in names:
            yield Path(parent)


def _replace_from_beside(target: Path, files: Mapping[str, bytes], going: Collection[Path]) -> None:
    draft = target.with_name(draft_name())
    try:
        if not target.exists():
            _write(draft, files)
            draft.rename(target)
            return
        seen = _link_tree(target, draft)
        for name in (*going, *_marks(target, going)):
            (draft / name).unlink(missing_ok=True)
        _write(draft, files)
        if any(folder.stat().st_mtime_ns != time for folder, time in seen.items()):
            raise OSError(errno.EBUSY, "another program writes there")
        if not _exchanged(draft, target):
            old = draft.with_suffix(".old")
            _move([(target, old), (draft, target)], old)
    finally:
        _discard(draft)


def _replace_from_within(
    target: Path, files: Mapping[str, bytes], places: Collection[Path], stale: Collection[Path]
) -> None:
    """No one step can do it, so each folder is marked for as long as it may hold a mix."""
    draft = target / draft_name()
    old = draft.with_suffix(".old")
    going = sorted(name for name in {*places, *stale} if os.path.lexists(target / name))
    marks = [target / mark for mark in _marks(target, [*places, *stale])]
    spares = {mark: draft / f"{UNFINISHED}-{place}" for place, mark in enumerate(marks)}
    try:
        _write(draft, {**files, **{spare.name: b"" for spare in spares.values()}})
        moves = [(spare, mark) for mark, spare in spares.items() if not os.path.lexists(mark)]
        moves += [(target / name, old / name) for name in going]
        moves += [(draft / name, target / name) for name in sorted(places)]
        moves += [(mark, old / spare.name) for mark, spare in spares.items()]
        _move(moves, old)
    finally:
        _discard(draft)


def _marks(target: Path, changed: Iterable[Path]) -> list[Path]:
    """Those of the folders that change, and those that a killed run left."""
    folders = {*(name.parent for name in changed), *(folder.relative_to(target) for folder in _marked(target))}
    return sorted(folder / UNFINISHED for folder in folders)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _write(draft: Path, files: Mapping[str, bytes]) -> None:
    for folder in {draft, *((draft / name).parent for name in files)}:
        folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (draft / name).write_bytes(data)


def _link_tree(folder: Path, twin: Path) -> dict[Path, int]:
    """Makes a twin that shares the folder's files. Returns when each folder in it was last changed."""
    if os.path.ismount(folder) or folder.samefile(os.curdir):
        raise OSError(errno.EBUSY, "it is in use")
    status = folder.stat()
    seen = {folder: status.st_mtime_ns}
    twin.mkdir(mode=0o700)
    for path in folder.iterdir():
        if path.is_symlink():
            (twin / path.name).symlink_to(os.readlink(path), path.is_dir())  # noqa: PTH115 (to the letter)
        elif path.is_dir():
            seen |= _link_tree(path, twin / path.name)
        else:
            os.link(path, twin / path.name)
    if (status.st_uid, status.st_gid) != (twin.stat().st_uid, twin.stat().st_gid):
        shutil.chown(twin, status.st_uid, status.st_gid)
    shutil.copystat(folder, twin)
    return seen


def _exchanged(one: Path, other: Path) -> bool:
    """Linux can swap two folders in one step on most file systems. Python has no call for it."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    return rename is not None and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


def _move(moves: Sequence[tuple[Path, Path]], old: Path) -> None:
    """All or none. What is moved into ``old`` is deleted once all are done, and never before."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.rename(destination)
    except BaseException:
        try:
            for source, destination in reversed(begun):
                if not os.path.lexists(source) and os.path.lexists(destination):
                    destination.rename(source)
        except OSError as error:
            raise OSError(f"{error.strerror}, and its old files could not be put back from {old}") from None
        _discard(old)
        raise
    _discard(old)


def _discard(folder: Path) -> None:
    try:
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        # What is left is in read-only folders, or was left by Ctrl-C.
        for parent, _, _ in os.walk(folder):
            with suppress(OSError):
                Path(parent).chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
