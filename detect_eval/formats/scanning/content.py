"""Any stretch of a file's bytes, for any thread. The whole is in memory only if it was piped or compressed."""

import io

from detect_eval.arrays import Bytes
from detect_eval.formats.parsing.source import GZIP_MARK, Source
from detect_eval.kernels.scanner.syntax import PADDING


class Content:
    def __init__(self, source: Source) -> None:
        """The source must be piped, or a regular file."""
        self._path, self._data = source.path, source.piped
        if self.between(0, len(GZIP_MARK)) == GZIP_MARK:
            self._data = source.read_bytes()
        self.size = self._path.stat().st_size if self._data is None else len(self._data)

    def between(self, start: int, stop: int) -> bytes:
        with self._opened_at(start) as file:
            return file.read(stop - start)

    def padded(self, start: int, stop: int, buffer: Bytes) -> Bytes:
        """The front of the buffer, filled as the scanner needs it."""
        with self._opened_at(start) as file:
            length = file.readinto(buffer[: stop - start].data)
        buffer[length : length + PADDING] = 0
        return buffer[: length + PADDING]

    def _opened_at(self, start: int) -> io.BufferedReader | io.BytesIO:
        file = self._path.open("rb") if self._data is None else io.BytesIO(self._data)
        file.seek(start)
        return file
