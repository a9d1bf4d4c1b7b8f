"""The one path filter. It works on resolved paths, so that no link gets around it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from bob_tui.protocol.base import UserError
from bob_tui.settings.file import config_folder
from bob_tui.store.folders import data_folder

_SECRET = re.compile(
    r"""(?:^|/)(?:
        \.env(?:\.(?!(?:.*\.)?(?:example|sample|template|dist)$)[^/]+)? | [^/]+\.env | \.envrc
        | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]+\.(?:pem|key|p12|pfx|jks|keystore)
        | \.(?:netrc|npmrc|pypirc|pgpass|git-credentials) | credentials(?:\.json|\.toml)?
        | \.(?:ssh|aws|gnupg)/.+ | \.kube/config | \.docker/config\.json
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_GUARDED = re.compile(
    r"(?:^|/)(?:\.git|\.bob|\.(?:agents|claude)/skills|\.bob(?:ignore|modes|rules)|AGENTS\.md)(?:/|$)",
    re.IGNORECASE,
)


class PathError(UserError):
    pass


@dataclass(frozen=True)
class Location:
    """`name` is relative to the workspace for a path inside it, and absolute otherwise.

    `granted`: in a folder made readable, such as a skill's. `ignored`: named by `.bobignore`.
    `guarded`: grants rights, runs by itself or instructs the agent.
    """

    real: Path
    name: str
    inside: bool
    granted: bool
    ignored: bool
    secret: bool
    guarded: bool

    @property
    def open_to_model(self) -> bool:
        """Whether its content may go into a request without the user being asked."""
        return (self.inside or self.granted) and not self.ignored and not self.secret


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._granted: set[Path] = set()
        self._ours = [config_folder().resolve(), data_folder().resolve()]
        self._ignore_text = b""
        self._ignore = GitIgnoreSpec.from_lines([])

    def grant(self, folder: Path) -> None:
        """Makes a folder outside the workspace readable."""
        self._granted.add(folder.resolve())

    def locate(self, path: str | Path) -> Location:
        """Describes any path, existing or not. A relative one starts at the root."""
        try:
            written = self.root / os.path.expanduser(path)
            real = Path(os.path.realpath(written))
        except ValueError as error:
            raise PathError(f"{str(path)!r} is not a valid path: {error}.") from error
        inside = real.is_relative_to(self.root)
        name = self._name(real)
        # A link named like a guarded or ignored file counts as one, as does a link to one.
        names = {name, self._name(Path(os.path.normpath(written)))}
        granted = any(real.is_relative_to(folder) for folder in self._granted)
        ours = not granted and any(real.is_relative_to(folder) for folder in self._ours)
        ignore, slash = self.ignore_rules(), "/" if os.path.isdir(real) else ""
        return Location(
            real,
            name,
            inside,
            granted,
            ignored=any(ignore.match_file(each + slash) for each in names if each[0] != "/"),
            secret=ours or any(_SECRET.search(each) for each in names),
            guarded=ours or any(_GUARDED.search(each) for each in names),
        )

    def resolve(self, path: str | Path) -> Location:
        """`locate`, for a path that the model wants to use."""
        location = self.locate(path)
        if location.ignored:
            raise PathError(f"{path} is excluded by .bobignore. Work without it, or ask the user.")
        return location

    def ignore_rules(self) -> GitIgnoreSpec:
        """`.bobignore` as it is now."""
        try:
            text = (self.root / ".bobignore").read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            text = b""
        if text != self._ignore_text:
            lines = text.decode("utf-8-sig", "surrogateescape").splitlines()
            self._ignore_text, self._ignore = text, GitIgnoreSpec.from_lines(lines)
        return self._ignore

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
