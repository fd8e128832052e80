"""Reading settings from the environment, with errors that name the variable."""

import math
import os
import re
import secrets
import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import environ


class BadSetting(SystemExit):
    """Ends the command with one line. Django would swallow `ImproperlyConfigured` here."""


def load_file(default: Path) -> Path:
    """Gives the file's path. Variables that are already set win over the file."""
    path = Path(os.environ.get("PLANROOM_ENV_FILE", default))
    if path.is_file():
        environ.Env.read_env(path)
    return path


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def flag(name: str) -> bool:
    return text(name).lower() in ("1", "true", "yes", "on")


def choice(name: str, *allowed: str) -> str:
    if text(name) not in ("", *allowed):
        raise BadSetting(f"{name} must be {' or '.join(allowed)}, not {text(name)!r}.")
    return text(name)


def seconds(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(text(name, str(default)))) < math.inf:
            return value
    raise BadSetting(f"{name} must be a number of seconds above zero, not {text(name)!r}.")


def between(name: str, lowest: float, highest: float) -> float | None:
    if not text(name):
        return None
    with suppress(ValueError):
        if lowest <= (value := float(text(name))) <= highest:
            return value
    raise BadSetting(f"{name} must be a number from {lowest} to {highest}, not {text(name)!r}.")


def whole(name: str, default: int) -> int:
    if text(name) and not (text(name).isdecimal() and int(text(name)) > 0):
        raise BadSetting(f"{name} must be a whole number above zero, not {text(name)!r}.")
    return int(text(name) or default)


def prices(name: str) -> dict[str, tuple[Decimal, Decimal]]:
    found = {}
    for entry in text(name).replace(",", " ").split():
        match = re.fullmatch(r"(.+)=(\d{1,6}(?:\.\d+)?)/(\d{1,6}(?:\.\d+)?)", entry)
        if not match:
            raise BadSetting(f"{name} must list entries such as my-model=0.50/2, not {entry!r}.")
        found[match[1]] = Decimal(match[2]), Decimal(match[3])
    return found


def url(name: str, *schemes: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text(name))
        if not text(name) or (parts.scheme in schemes and parts.hostname and parts.port != 0):
            return text(name).rstrip("/")
    raise BadSetting(f"{name} must look like {schemes[0]}://host:port ({', '.join(schemes)}).")


def data_folder(name: str, default: Path) -> Path:
    folder = Path(text(name, str(default))).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadSetting(f"The data folder {folder} cannot be made: {error.strerror}.") from None
    # Somebody may have made it first, for a .env or a restore. One in other use is left as it is.
    with suppress(OSError):
        if {path.name for path in folder.iterdir()} <= {".env"}:
            folder.chmod(0o700)
    return folder


def folders(name: str) -> list[Path]:
    """Parted by colons or commas. One need not exist yet, since a share may be mounted later."""
    given = (each.strip() for each in re.split("[:,]", text(name)))
    return [Path(os.path.normpath(Path(each).expanduser().absolute())) for each in given if each]


def kept_secret(path: Path) -> str:
    """Made on first use. Linking a finished file into place makes racing processes agree."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
