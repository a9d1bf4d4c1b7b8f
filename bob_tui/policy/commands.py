"""The policy for shell commands: every simple command must be allowed, and deny wins."""

import glob
import itertools
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from bob_tui.policy import programs
from bob_tui.policy.paths import PathPolicy, Use
from bob_tui.policy.rules import prefix_of
from bob_tui.policy.shell import Redirect, Script, Word, parse_shell
from bob_tui.policy.verdict import ALLOW, Span, Verdict, ask, deny, strictest
from bob_tui.protocol.proposals import Command, JobInput, Rule
from bob_tui.workspace.git import GitError, git
from bob_tui.workspace.paths import Workspace

_FREE_FILES = tuple(
    f"/dev/{name}" for name in ("null", "stdin", "stdout", "stderr", "tty", "zero", "urandom")
)
_MOST_MATCHES = 2000
_MOST_FOLDERS = 64
_MOST_REASONS = 12
_AND = re.compile(r"[ \t]*&&\s*")
_SAME_CHAIN = re.compile(r"(?: 2>&1)?[ \t]*(?:&&|\|)\s*")
_RECURSIVE = re.compile(r"-\w*[rR]|--(?:rec|der)")
_STARTS_PIPELINE = re.compile(r"(?:[^#]*(?:&&|;))?[\s(]*")
_GIT_HELPERS = re.compile(
    r"core\.(?:fsmonitor|pager|editor|sshcommand|askpass|gitproxy|alternaterefscommand)"
    r"|pager\..+|diff\.external|(?:diff|merge)\..+\.(?:command|textconv|driver)|gpg\..*program"
    r"|filter\..+\.(?:clean|smudge|process)|credential\..*helper|remote\..+\.(?:upload|receive)pack"
)


class CommandPolicy:
    """Judges one proposal."""

    def __init__(self, workspace: Workspace, paths: PathPolicy) -> None:
        self._workspace, self._paths = workspace, paths
        self._all_allowed = "execute" in paths.allowed
        rules = [rule for rule in paths.rules if rule.group == "execute"]
        self._allows = [prefix_of(rule) for rule in rules if rule.effect == "allow"]
        self._denies = [prefix_of(rule) for rule in rules if rule.effect == "deny"]
        # A `cd` may fail or be confined to a subshell, so all the visited folders stay possible,
        # except in the chain that follows `cd folder &&`.
        self._folders = self._visited = [workspace.root]
        self._folder_unknown = False

    def judge(self, proposal: Command | JobInput) -> Verdict:
        if isinstance(proposal, JobInput):
            typing = ALLOW if self._all_allowed else ask("Typing into a job needs approval.")
            return strictest([typing, *self._denials(parse_shell(proposal.text), 0)])
        start = self._workspace.locate(self._workspace.root / proposal.cwd)
        self._folders = self._visited = [start.real]
        script = parse_shell(proposal.command)
        place, denials = self._paths.judge_place("read", start), self._denials(script, 0)
        verdict = strictest([place, *denials, *self._all(script, proposal.command)])
        return Verdict(verdict.effect, verdict.reasons[:_MOST_REASONS], verdict.offers)

    def _all(self, script: Script, text: str) -> Iterator[Verdict]:
        if not self._all_allowed or not script.parsed:
            yield from (ask(reason, span) for reason, span in script.unclear)
        if not self._all_allowed and not script.commands:
            yield ask("No rule allows this.")
        ends = [0, *(words[-1].span[1] for words in script.commands)]
        starts = [*(words[0].span[0] for words in script.commands), len(text)]
        gaps = [
            text[end:start] if end <= start else "?"
            for end, start in zip(ends, starts, strict=True)
        ]
        for words, (before, after) in zip(script.commands, itertools.pairwise(gaps), strict=True):
            if not _SAME_CHAIN.fullmatch(before):
                self._folders = self._visited
            if words[0].text == "cd":
                yield from self._arguments(words)
                is_sure = _STARTS_PIPELINE.fullmatch(before) and _AND.fullmatch(after)
                yield self._enter(words, bool(is_sure))
            else:
                yield from self._simple(words)
        self._folders = self._visited
        yield from map(self._redirect, script.redirects)

    def _simple(self, words: Sequence[Word]) -> Iterator[Verdict]:
        """`git -C folder status` is `git status`, with its paths judged from that folder too."""
        folders, texts, start = self._folders, _certain_texts(words), 1
        for option in programs.git_options(texts):
            if option[0] == "-C" and option[-1] and len(self._folders) <= _MOST_FOLDERS:
                target = os.path.expanduser(option[-1])
                self._folders = [*self._folders, *(folder / target for folder in self._folders)]
            elif option[0] != "--no-pager":
                break
            start += len(option)
        yield from self._arguments(words)
        if not self._all_allowed:
            is_in_rule = any(rule[1:] and texts[: len(rule)] == rule for rule in self._allows)
            yield self._by_rule(words if is_in_rule else [words[0], *words[start:]])
        self._folders = folders

    def _by_rule(self, words: Sequence[Word]) -> Verdict:
        whole = (words[0].span[0], words[-1].span[1])
        if unknown := next((word for word in words if word.text is None), None):
            return ask("Part of it is only known when it runs.", unknown.span)
        texts = [word.text or "" for word in words]
        covered = max((len(p) for p in self._allows if texts[: len(p)] == p), default=0)
        program = next((at for at, word in enumerate(words) if not word.is_assignment), 0)
        if covered <= program or words[program].pattern:
            prefix = programs.suggested_prefix(texts[program:])
            offer = Rule("execute", shlex.join(texts[:program] + prefix)) if prefix else None
            if program:
                return ask("A leading assignment can change what a program does.", whole, offer)
            return ask(f"No rule allows {' '.join(prefix) or texts[0]}.", whole, offer)
        spread = [(word, text) for word in words[program:] for text in self._expansions(word)]
        covered = sum(word in words[program:covered] for word, _ in spread)
        if unusual := programs.unusual_word([text for _, text in spread], covered):
            return ask(unusual[1], spread[unusual[0]][0].span)
        if "git" in map(programs.program_name, texts[:covered]) and (key := self._git_helper()):
            return ask(f"This repository's {key} setting makes git run another program.", whole)
        return ALLOW

    def _denials(self, script: Script, depth: int, outer: Span | None = None) -> Iterator[Verdict]:
        """Looks through wrappers and into `sh -c`, where rules that allow never reach."""
        if self._denies and not script.parsed:
            yield ask("It could not be checked against the rules that deny.", outer)
        for command in script.commands if self._denies else ():
            words = list(itertools.dropwhile(lambda word: word.is_assignment, command))
            texts = _certain_texts(words)
            if not words:
                continue
            span = outer or (words[0].span[0], words[-1].span[1])
            name = programs.program_name(texts[0])
            runs_others = programs.wrapped_at(texts) is not None or name == "find"
            for start in range(len(texts)) if runs_others else (0,):
                yield from (_denial(prefix, texts[start:], span) for prefix in self._denies)
            if programs.hides_shell(texts):
                yield ask("A shell within it could run what a rule denies.", span)
                for text in texts[1:] if depth < 3 else ():
                    yield from self._denials(parse_shell(text), depth + 1, span)

    def _arguments(self, words: Sequence[Word]) -> Iterator[Verdict]:
        program = next((at for at, word in enumerate(words) if not word.is_assignment), 0)
        line = [word.text or "" for word in words[program:]]
        name, pattern = programs.program_name(line[0]), programs.pattern_at(line)
        if name in programs.TAKES_NO_PATHS:
            return
        only_reads, script = programs.only_reads(line), programs.script_at(line)
        named: list[Path] = []
        for index, word in enumerate(words[program + 1 :], 1):
            texts = self._expansions(word)
            use: Use = "read" if only_reads or (index == script and not word.pattern) else "edit"
            if len(texts) > _MOST_MATCHES:
                yield ask("It matches too many files to check.", word.span)
            elif index != pattern or word.pattern:
                for path in (path for text in texts for path in self._paths_in(text, name, use)):
                    named.append(path)
                    yield self._paths.judge_place(use, self._workspace.locate(path), word.span)
        if name == "rg" or (name == "grep" and any(map(_RECURSIVE.match, line))):
            searched = named if named and pattern and all(line) else [*named, *self._folders]
            yield self._search_of_tree(line, searched, words[program].span)

    def _paths_in(self, text: str, program: str, use: Use) -> Iterator[Path]:
        """What the word may name. Much else starts with a slash, such as a route or a pattern."""
        values = {text, text.partition("=")[2], text.partition(":")[2], text.lstrip("@")}
        values.add(text[2:] if re.match(r"-\w(?!/$)", text) else "")
        for value in values - {"", *_FREE_FILES}:
            if "\n" in value or "\0" in value or len(value) > 1024 or value.startswith("//"):
                continue
            for folder in self._folders:
                path = folder / os.path.expanduser(value)
                creates = use == "edit" and " " not in value
                anchor = path.parent if len(path.parts) < 3 else Path(*path.parts[:2])
                if os.path.lexists(path) or (
                    creates and (os.path.exists(anchor) or program == "mkdir")
                ):
                    yield path

    def _search_of_tree(self, line: Sequence[str], searched: Sequence[Path], span: Span) -> Verdict:
        """Walking the tree would be slow, so secrets are looked for in its top two levels."""
        name, folders = programs.program_name(line[0]), list(filter(os.path.isdir, searched))
        if folders and (self._workspace.root / ".bobignore").exists():
            return ask(f"{name} would also search what .bobignore excludes.", span)
        if folders and self._workspace.denied:
            return ask(f"{name} would also search what a rule denies.", span)
        wanted = [word.partition("=")[2] for word in line if word.startswith("--include=")]
        for folder in folders if name == "grep" else ():
            for path in (*folder.glob(".env*"), *folder.glob("*/.env*")):
                location = self._workspace.locate(path)
                if location.secret and any(map(path.match, filter(None, wanted or ["*"]))):
                    return ask(f"grep would also search {location.name}, a likely secret.", span)
        return ALLOW

    def _enter(self, words: Sequence[Word], is_sure: bool) -> Verdict:
        target = words[1].text if len(words) == 2 and not words[1].pattern else None
        if self._all_allowed and len(words) == 2 and target in (None, "-"):
            # Like any other argument that only the shell knows.
            self._folders, self._folder_unknown = self._visited, True
            return ALLOW
        if not target or target.startswith("-") or len(self._visited) > _MOST_FOLDERS:
            span = (words[0].span[0], words[-1].span[1])
            return ask("It is not clear which folder this goes to.", span)
        # Bash takes `..` from the path as it is written, and falls back on the real one.
        written = [folder / os.path.expanduser(target) for folder in self._folders]
        paths = {*written, *(Path(os.path.normpath(path)) for path in written)}
        self._visited = list({*self._visited, *paths})
        self._folders = list(paths) if is_sure else self._visited
        places = (self._workspace.locate(path) for path in paths)
        return strictest(self._paths.judge_place("read", each, words[1].span) for each in places)

    def _redirect(self, redirect: Redirect) -> Verdict:
        target, span = redirect.target, redirect.span
        if target.text in _FREE_FILES:
            return ALLOW
        if target.source.startswith(("<(", ">(")):
            return ALLOW if self._all_allowed else ask("It runs a command within a redirect.", span)
        is_adrift = self._folder_unknown and not target.source.startswith("/")
        if target.text is None or target.pattern or is_adrift:
            return ask("The file of this redirect is only known when it runs.", span)
        written = os.path.expanduser(target.text)
        places = [self._workspace.locate(folder / written) for folder in self._folders]
        if not redirect.writes:
            return strictest(self._paths.judge_place("read", place, span) for place in places)
        judge = self._paths.judge_exceptions if self._all_allowed else self._paths.judge
        return strictest(judge("edit", place, span) for place in places)

    def _expansions(self, word: Word) -> list[str]:
        pattern = os.path.expanduser(word.pattern)
        found = (
            name
            for folder in self._folders
            if pattern
            for name in glob.iglob(pattern, root_dir=folder)
        )
        return sorted(itertools.islice(found, _MOST_MATCHES + 1)) or [word.text or ""]

    def _git_helper(self) -> str:
        for folder in filter(os.path.isdir, self._folders):
            try:
                listed = git(folder, "config", "--list", "--show-scope", "-z")
            except GitError:
                return "unreadable"
            fields = listed.decode(errors="replace").split("\0")
            for scope, entry in zip(fields[::2], fields[1::2], strict=False):
                key, _, value = entry.partition("\n")
                is_program = value not in ("", "true", "false") and not value.startswith("git-lfs ")
                if scope in ("local", "worktree") and is_program and _GIT_HELPERS.fullmatch(key):
                    return key
        return ""


def _certain_texts(words: Sequence[Word]) -> list[str]:
    """An empty text is a word that is only known when the command runs."""
    return ["" if word.text is None or word.pattern else word.text for word in words]


def _denial(prefix: list[str], texts: list[str], span: Span) -> Verdict:
    rule = shlex.join(prefix)
    if programs.program_name(texts[0]) != programs.program_name(prefix[0]):
        return ALLOW if texts[0] else ask(f"It could turn out to be {rule}, which is denied.", span)
    starts = (1, 1 + sum(map(len, programs.git_options(texts))))
    if any(texts[start : start + len(prefix) - 1] == prefix[1:] for start in starts):
        return deny(f"A rule denies {rule}.", span)
    could_be = "" in texts and not programs.subcommands_differ(prefix, texts)
    if could_be or programs.spelled_out(prefix[1:]) <= programs.spelled_out(texts):
        return ask(f"It looks like {rule}, which is denied.", span)
    return ALLOW
