"""Where a search runs, and which ignore files count there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bob_tui.protocol.base import UserError
from bob_tui.workspace.globs import are_plain
from bob_tui.workspace.ignores import read_rules
from bob_tui.workspace.paths import Filter, Location, Workspace


@dataclass(frozen=True)
class Scope:
    """A search program runs in `top`, on `target`, which is `.` or starts with `./`.

    `inherits`: the ignore files above the location apply. They do not if they name the location
    itself, so that an ignored folder can be searched by its path.
    """

    location: Location
    filter: Filter
    top: Path
    target: str
    is_file: bool
    inherits: bool
    in_repository: bool

    @classmethod
    def of(cls, workspace: Workspace, location: Location) -> "Scope":
        real = location.real
        is_file = os.path.isfile(real)
        if not is_file and not os.path.isdir(real):
            problem = "is not a file or a folder" if os.path.lexists(real) else "does not exist"
            advice = (
                "A path takes no wildcards" if "*" in location.name else "Try list_files above it"
            )
            raise UserError(f"{location.name} {problem}. {advice}.")
        repository = repository_of(real)
        inherits = not is_file and not is_ignored_from_above(real, repository)
        top, target = (real.parent, f"./{real.name}") if is_file else (real, ".")
        if inherits and not repository and location.inside and location.name != ".":
            top, target = workspace.root, f"./{location.name}"
        return cls(location, workspace.filter(), top, target, is_file, inherits, bool(repository))

    def names(self, printed: list[str]) -> list[str]:
        """The workspace's names for paths that a program printed in `top`."""
        folder = os.path.join(self.top, "")
        if folder == self.filter.root:
            return [each.removeprefix("./") for each in printed]
        return [self.filter.name(folder + each.removeprefix("./")) for each in printed]

    def relative(self, name: str) -> str:
        """A found file's path below the searched folder."""
        if self.is_file:
            return os.path.basename(name)
        if self.location.name == ".":
            return name
        absolute = name if name[0] == "/" else self.filter.root + name
        return absolute.removeprefix(os.path.join(self.location.real, ""))

    def withholds(self, name: str) -> bool:
        """A file that is searched by its own path has been through the gate."""
        return not self.is_file and self.filter.withholds(name)

    def ripgrep_options(self, names: Sequence[str]) -> list[str]:
        """`names` are globs that narrow the walk to save time. They may be passed over."""
        options = ["--no-config", "--hidden", "--no-ignore-dot", "--no-ignore-messages", "--null"]
        # A name with a line break could pass for another file's.
        options += ["--glob=!.git", "--glob=!*\n*"]
        if not self.inherits:
            options.append("--no-ignore-parent")
        if not self.in_repository:
            options.append("--no-require-git")
        if self.filter.rules and os.path.join(self.top, "") == self.filter.root:
            options.append("--ignore-file=.bobignore")  # saves time; the filter has the last word
        if are_plain(names):
            # A type leaves ignored files out, where --glob would bring them back.
            options += [*(f"--type-add=wanted:{name}" for name in names), "--type=wanted"]
        return options


def repository_of(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if os.path.exists(each / ".git")), None)


def is_ignored_from_above(folder: Path, repository: Path | None) -> bool:
    above = (each for each in folder.parents if not repository or each.is_relative_to(repository))
    return any(_ignores(each, folder) for each in above)


def _ignores(folder: Path, below: Path) -> bool:
    try:
        rules = read_rules(folder / ".gitignore")
    except UserError:
        return False  # git passes over a file that it cannot read
    return rules is not None and rules(f"{below.relative_to(folder)}/")
