"""Reading the folders below `PLANROOM_WATCH_DIRS`, in which anybody may have put anything.

No link below those roots is followed, and nothing but a regular file is opened.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from django.conf import settings

from plans.errors import Fault, Outlook
from plans.language.values import well_formed
from plans.language.wording import megabytes, shorten

# Hidden files, the lock files of Office, and what browsers and copying programs write first.
_IGNORED_STARTS = (".", "~")
_IGNORED_ENDS = (
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download"),
    *(".opdownload", ".swp", ".lock", "~", "thumbs.db", "desktop.ini"),
)
_CHUNK_BYTES = 2**20


class StillWritten(Exception):
    """The file has changed since it was listed, or may be about to."""


@dataclass(frozen=True)
class Listed:
    """A file as it was at one moment."""

    folder: str
    # As the system has it, which may not be valid Unicode.
    raw_name: str
    size: int
    modified_ns: int
    # Unlike the time of modification, no program can set this.
    changed_ns: int
    device: int
    inode: int

    @classmethod
    def of(cls, folder: str, name: str, found: os.stat_result) -> "Listed":
        times = found.st_mtime_ns, found.st_ctime_ns
        return cls(folder, name, found.st_size, *times, found.st_dev, found.st_ino)

    @property
    def name(self) -> str:
        return well_formed(self.raw_name)

    @property
    def mark(self) -> str:
        """Differs once the file has been written again, and survives a move to another disk."""
        return f"{self.size}@{self.modified_ns // 10**6}"

    def matches(self, pattern: str) -> bool:
        return fnmatchcase(self.name.casefold(), pattern.casefold())


def checked_folder(given: str) -> str:
    """The whole path of a folder that may be read. A relative one is looked for below each root."""
    roots: list[Path] = settings.PLANROOM_WATCH_DIRS
    if not roots:
        raise Fault("bad_source", "No folder may be read until PLANROOM_WATCH_DIRS names one.")
    candidates = [root / given for root in roots]
    # `Path.is_dir` raises for a name that is too long, or in a folder that may not be read.
    folder = str(next(filter(os.path.isdir, candidates), candidates[0]))
    with opened(folder):
        return folder


def require_plain_pattern(pattern: str) -> None:
    if "/" in pattern or "\0" in pattern:
        raise Fault("bad_source", "A pattern is for a file's name, such as sales-*.csv, with no /.")


def root_of(folder: str) -> Path | None:
    roots = (each for each in settings.PLANROOM_WATCH_DIRS if Path(folder).is_relative_to(each))
    return max(roots, key=lambda root: len(root.parts), default=None)


@contextmanager
def opened(folder: str) -> Iterator[int]:
    """The folder's descriptor. Each part of its path is opened in the one before it."""
    root, shown = root_of(folder), shorten(well_formed(folder), 200)
    if root is None or ".." in Path(folder).relative_to(root).parts or not folder.isprintable():
        raise Fault("bad_source", f"The folder {shown} is not below PLANROOM_WATCH_DIRS.")
    if Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(settings.PLANROOM_DATA_DIR)):
        _require_named_within_data(root, shown)
    descriptors = []
    try:
        try:
            descriptors.append(os.open(root, os.O_RDONLY | os.O_DIRECTORY))
            for part in Path(folder).relative_to(root).parts:
                flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                descriptors.append(os.open(part, flags, dir_fd=descriptors[-1]))
        except OSError as error:
            reason = error.strerror
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                reason = "it is no folder, and a link is not followed"
            message = f"The folder {shown} cannot be read ({reason})."
            raise Fault("bad_source", message, Outlook.PASSING) from None
        yield descriptors[-1]
    finally:
        for each in descriptors:
            os.close(each)


def _require_named_within_data(root: Path, shown: str) -> None:
    """A root above the data folder must not open everybody's files, or the secret key."""
    if Path(os.path.realpath(settings.PLANROOM_DATA_DIR)).is_relative_to(os.path.realpath(root)):
        raise Fault("bad_source", f"The folder {shown} holds Planroom's own data.")


def files_in(folder: str) -> list[Listed]:
    """Its regular files, oldest first. Its subfolders are not looked into."""
    found = []
    with opened(folder) as descriptor, os.scandir(descriptor) as entries:
        for entry in entries:
            name = entry.name.casefold()
            if name.startswith(_IGNORED_STARTS) or name.endswith(_IGNORED_ENDS):
                continue
            with suppress(FileNotFoundError):
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISREG(status.st_mode):
                    found.append(Listed.of(folder, entry.name, status))
    return sorted(found, key=lambda each: (each.modified_ns, each.name))


@contextmanager
def opened_file(file: Listed) -> Iterator[int]:
    """The descriptor of just the file that was listed, which must stay as it was until the end."""
    with opened(file.folder) as folder:
        try:
            _require_same(file, os.stat(file.raw_name, dir_fd=folder, follow_symlinks=False))
            # Should a pipe take its place in between, opening that does not wait.
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
            descriptor = os.open(file.raw_name, flags, dir_fd=folder)
        except PermissionError:
            raise Fault("bad_source", f"Planroom is not allowed to read {file.name}.") from None
        except OSError:
            raise StillWritten from None
    try:
        _require_same(file, os.fstat(descriptor))
        yield descriptor
        _require_same(file, os.fstat(descriptor))
    finally:
        os.close(descriptor)


def copy(file: Listed, target: Path) -> None:
    if file.size > (limit := settings.PLANROOM_MAX_UPLOAD_BYTES):
        raise Fault("bad_source", f"{file.name} is over the upload limit of {megabytes(limit)}.")
    with opened_file(file) as descriptor, target.open("wb") as copied:
        while copied.tell() <= file.size and (chunk := os.read(descriptor, _CHUNK_BYTES)):
            copied.write(chunk)


def _require_same(file: Listed, now: os.stat_result) -> None:
    if Listed.of(file.folder, file.raw_name, now) != file:
        raise StillWritten
