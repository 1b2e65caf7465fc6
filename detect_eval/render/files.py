"""Writes files whole or not at all, and knows which pictures and reports are ours."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval.errors import OutputError

if TYPE_CHECKING:
    from PIL.Image import Image

_SOFTWARE = "detect-eval"
_SIGNATURES = (f"tEXtSoftware\0{_SOFTWARE}".encode(), f'<meta name="generator" content="{_SOFTWARE}">'.encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise OutputError(f"{path} cannot be written: {cause}. Choose another place, or make room there.") from None


def is_a_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, and neither should the log that /dev/stdout leads to."""
    return path.exists() and (not path.is_file() or path.parent.as_posix() in ("/dev", "/dev/fd"))


def write_atomically(path: Path, data: bytes) -> None:
    with writing(path):
        if is_a_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):  # a rename would not ask
            raise OSError("it is read-only")
        draft = target.with_name(_draft_name())
        try:
            draft.write_bytes(data)
            with draft.open("ab") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
            with suppress(OSError):
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_folder_atomically(folder: Path, files: Mapping[str, bytes]) -> None:
    """Every file is written elsewhere first. Those of other names that the folder already has are left as they are."""
    import shutil

    with writing(folder):
        target = folder.resolve()
        is_new = not target.exists()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = (target.parent if is_new else target) / _draft_name()
        try:
            draft.mkdir()
            for name, data in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
            if is_new:
                draft.replace(target)
                return
            for name in files:
                if (target / name).is_dir() or any((target / above).is_file() for above in Path(name).parents):
                    raise OSError(f"something else is in the way of {name}")
            for name in files:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(target / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _draft_name() -> str:
    return f".{_SOFTWARE}-{os.urandom(6).hex()}.tmp"


def write_picture(path: Path, picture: "Image") -> None:
    from PIL.PngImagePlugin import PngInfo

    signature, data = PngInfo(), io.BytesIO()
    signature.add_text("Software", _SOFTWARE)
    picture.save(data, "PNG", pnginfo=signature, compress_level=3)
    write_atomically(path, data.getvalue())


def refuse_to_replace_others(paths: Iterable[Path]) -> None:
    for path in paths:
        with writing(path):
            is_in_the_way = path.is_file() and path.stat().st_size > 0 and not _is_ours(path, "")
        if is_in_the_way:
            raise OutputError(
                f"{path} is not from detect-eval, and would be lost. Move it, or give --out another folder."
            )


def remove_our_files(paths: Iterable[Path], saying: str = "") -> int:
    """Remove and count those that we wrote, and that say this near their start. Any other file stays."""
    ours = [path for path in paths if _is_ours(path, saying)]
    for path in ours:
        with writing(path):
            path.unlink()
    return len(ours)


def _is_ours(path: Path, saying: str) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError:
        return False
    return saying.encode() in start and any(signature in start for signature in _SIGNATURES)


def refuse_to_overwrite(path: Path, inputs: Iterable[str | None]) -> None:
    def is_it(given: Path) -> bool:
        # A baseline need not be there yet.
        return path.samefile(given) if path.exists() and given.exists() else path.resolve() == given.resolve()

    if not is_a_stream(path) and any(is_it(Path(given)) for given in inputs if given):
        raise OutputError(f"{path} is one of the inputs, and would be lost. Write to another file.")
