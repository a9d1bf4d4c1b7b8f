"""How many definitions the symbol tools find, against Python's `ast` and Universal Ctags.

Needs ctags, apt-get and npm. With arguments (LANGUAGE FOLDER) it checks that folder instead, and
lists what was missed. "Searchable" is the share that also passes the quick test by which
FindSymbol picks the files of a tree to parse.
"""

import ast
import json
import re
import subprocess
import sys
import sysconfig
import warnings
from collections import defaultdict
from pathlib import Path

from bob_tui.protocol.base import UserError
from bob_tui.symbols.finding import may_define
from bob_tui.symbols.languages import LANGUAGES
from bob_tui.symbols.names import split_name
from bob_tui.symbols.outline import outline
from bob_tui.symbols.parsing import Source
from tests.benchmarks.sources import fetch

PROJECTS = {
    "Go": ("apt", "golang-github-prometheus-client-golang-dev"),
    "Rust": ("apt", "librust-regex-syntax-dev"),
    "Ruby": ("apt", "ruby-rack"),
    "PHP": ("apt", "php-symfony-console"),
    "shell": ("apt", "libtool"),
    "Java": ("npm", "cordova-android@13.0.0"),
    "Kotlin": ("npm", "expo-modules-core@2.1.4"),
    "C": ("npm", "zstd-napi@0.0.10"),
    "C++": ("npm", "leveldown@6.1.1"),
    "C#": ("npm", "react-native-code-push@8.3.1"),
    "JavaScript": ("npm", "eslint@8.57.1"),
    "TypeScript": ("npm", "@tanstack/query-core@5.62.0"),
}
CTAGS_NAMES = {"shell": "Sh"}
KINDS = {"class", "struct", "interface", "trait", "object", "function", "func", "method"}
KINDS |= {"singletonMethod", "methodSpec", "generator", "getter", "setter"}
# Ctags calls JavaScript's plain objects classes, and Kotlin's lambda parameters methods.
PROOF = {("JavaScript", "class"): r"\bclass\b", ("Kotlin", "method"): r"\bfun\b"}


def source_files(title, folder):
    language = next(each for each in LANGUAGES if each.title == title)
    found = (path for pattern in language.files.split() for path in folder.rglob(pattern))
    return sorted(
        path
        for path in found
        if path.is_file() and "site-packages" not in path.relative_to(folder).parts
    )


def by_ast(paths):
    warnings.simplefilter("ignore")
    kinds = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    for path in paths:
        try:
            waiting = [ast.parse(path.read_bytes())]
        except (SyntaxError, ValueError):
            continue
        while waiting:
            node = waiting.pop()
            if isinstance(node, kinds):
                yield path, node.name, node.lineno
            for part in ("body", "orelse", "finalbody", "handlers", "cases"):
                waiting += getattr(node, part, ())


def by_ctags(title, paths):
    command = ["ctags", "--output-format=json", "--fields=+nK", "--extras=-{anonymous}", "-L-"]
    command += [f"--language-force={CTAGS_NAMES.get(title, title)}", "--sort=no", "-f-"]
    listing = "\n".join(map(str, paths)).encode()
    output = subprocess.run(command, input=listing, capture_output=True, check=True).stdout
    for tag in map(json.loads, output.decode(errors="replace").splitlines()):
        is_real = re.search(PROOF.get((title, tag["kind"]), ""), str(tag["pattern"]))
        if tag["kind"] in KINDS and tag["name"] != "<lambda>" and is_real:
            yield Path(tag["path"]), split_name(tag["name"])[-1], tag["line"]


def measure(title, folder):
    """A definition counts as found if a symbol of its name covers its line."""
    paths = source_files(title, folder)
    expected = defaultdict(list)
    for path, name, line in by_ast(paths) if title == "Python" else by_ctags(title, paths):
        expected[path].append((name, line))
    missed, hidden = [], []
    for path, definitions in expected.items():
        named = defaultdict(list)
        try:
            source = Source.of(str(path), path.read_bytes())
            for symbol in outline(source).symbols:
                named[symbol.name.lstrip("#")].append(symbol)
        except UserError:
            pass
        for name, line in definitions:
            found = [each for each in named[name] if each.first <= line <= each.last]
            if not found:
                missed.append((path, line, name))
                continue
            text = source.lines[source.position(found[-1].name_at)[0]]
            if not may_define(source.language, name, text):
                hidden.append((path, line, name))
    return sum(map(len, expected.values())), missed, hidden


def report(title, label, folder):
    total, missed, hidden = measure(title, folder)
    found, searchable = 1 - len(missed) / total, 1 - (len(missed) + len(hidden)) / total
    target = 99 if title == "Python" else 95
    print(
        f"{title:<11}{label:<44}{total:>7,} definitions  found {found:7.2%}  "
        f"searchable {searchable:7.2%}  (target {target}%)",
        flush=True,
    )
    return missed, hidden


def main():
    if len(sys.argv) == 3:
        missed, hidden = report(sys.argv[1], sys.argv[2][-43:], Path(sys.argv[2]))
        for label, group in (("missed", missed), ("not searchable", hidden)):
            for path, line, name in group[:: len(group) // 12 + 1]:
                text = path.read_text(errors="replace").split("\n")[line - 1].strip()
                print(f"  {label}: {path.name}:{line} {name} | {text[:100]}")
        return
    for title, (registry, package) in PROJECTS.items():
        report(title, package, fetch(registry, package))
    report("Python", "the standard library", Path(sysconfig.get_path("stdlib")))


if __name__ == "__main__":
    main()
