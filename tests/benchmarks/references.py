"""References by name against a real language server's, for 30 random symbols of a real project.

Needs pip, and pyright or ty on PATH. A folder as argument replaces the project.
"""

import asyncio
import random
import re
import shutil
import sys
from pathlib import Path

from bob_tui.symbols.finding import read_outline
from bob_tui.symbols.servers import KNOWN
from tests.benchmarks.sources import fetch
from tests.support.read_tools import ReadTools

PROJECT = "jinja2==3.1.4"
SYMBOLS = 30


def places(result):
    """The (file, line) pairs in an answer, and those of them in files that import the symbol."""
    assert "The others, by file" not in result.text, result.text
    found, importing, file, apart = set(), set(), "", False
    for row in result.text.split("\n")[1:]:
        if number := re.match(r"(\d+) in ", row):
            found.add((file, int(number[1])))
            if not apart:
                importing.add((file, int(number[1])))
        file, apart = file if number else row, apart or row.startswith("In files that do not")
    return found, importing


def candidates(tools):
    workspace = tools.workspace
    symbols = [
        (name, "/" + "/".join(symbol.chain), symbol.kind)
        for name in sorted(str(p.relative_to(workspace.root)) for p in workspace.root.rglob("*.py"))
        for symbol in read_outline(workspace, name).symbols
        if symbol.kind in ("class", "function", "method")
        and not symbol.name.startswith("__")
        and not symbol.overload
    ]
    random.Random(7).shuffle(symbols)
    return symbols


async def main():
    root = Path(sys.argv[1]) if sys.argv[1:] else fetch("pip", PROJECT)
    server = next((each for each in KNOWN["python"] if shutil.which(each[0])), None)
    if not server:
        sys.exit("Install pyright or ty.")
    by_name, by_server, rows = ReadTools(root), ReadTools(root, {"python": server}), []
    try:
        for path, name_path, kind in candidates(by_name):
            asked = {"name_path": name_path, "path": path}
            exact = await by_server.call("FindReferencingSymbols", **asked)
            assert "Matched by name" not in exact.text, exact.text.split("\n")[0]
            if truth := places(exact)[0]:  # a symbol that nothing uses measures nothing
                found, importing = places(await by_name.call("FindReferencingSymbols", **asked))
                rows.append((truth, found, importing))
                counts = f"server {len(truth):>3}  by name {len(found):>3}"
                print(f"{kind:<9}{name_path:<56}{counts}  both {len(truth & found):>3}")
            if len(rows) == SYMBOLS:
                break
    finally:
        await by_server.language_servers.close()
    print(f"{len(rows)} symbols of {root.name}, against {server[0]}:")
    for label, column in (("every file", 1), ("files that import it", 2)):
        both = sum(len(row[0] & row[column]) for row in rows)
        recall = both / sum(len(row[0]) for row in rows)
        precision = both / sum(len(row[column]) for row in rows)
        print(f"  {label}: recall {recall:.1%}, precision {precision:.1%}")
    mean = sum(len(row[0] & row[1]) / max(1, len(row[1])) for row in rows) / len(rows)
    print(f"  mean precision of a symbol: {mean:.1%}")


if __name__ == "__main__":
    asyncio.run(main())
