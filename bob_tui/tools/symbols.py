"""GetSymbolsOverview, FindSymbol and FindReferencingSymbols."""

import asyncio
import os
from functools import partial

from pydantic import AliasChoices, Field

from bob_tui.protocol.base import UserError
from bob_tui.protocol.conversation import Result
from bob_tui.protocol.text import counted
from bob_tui.symbols.finding import Reading, find_definitions, occurrences, read_outline
from bob_tui.symbols.languages import LANGUAGES
from bob_tui.symbols.names import NamePath
from bob_tui.symbols.outline import Outline, Symbol
from bob_tui.symbols.references import nearest_first, references_at, references_by_name
from bob_tui.symbols.servers import UnavailableError
from bob_tui.tools import symbol_reports as reports
from bob_tui.tools.base import Arguments, Context, Prepared, Services, Tool
from bob_tui.tools.reading import prepare_read, with_notes
from bob_tui.tools.search import withheld_note
from bob_tui.workspace.paths import Location
from bob_tui.workspace.scope import Scope

REFERENCE_SECONDS = 12.0
_PATH = AliasChoices("path", "relative_path")  # the second is Serena's name for it


class Overview(Arguments):
    path: str = Field(validation_alias=_PATH)


class FindSymbol(Arguments):
    name_path: str
    path: str = Field("", validation_alias=_PATH)
    depth: int = Field(0, ge=0, description="Levels of members")
    include_body: bool = False
    substring: bool = Field(False, validation_alias=AliasChoices("substring", "substring_matching"))


class FindReferences(Arguments):
    name_path: str
    path: str = Field(validation_alias=_PATH, description="The defining file")


async def _outline_of(session: Services, location: Location) -> Outline:
    if os.path.isdir(location.real):
        raise UserError(f"{location.name} is a folder. Give one file; FindSymbol searches folders.")
    return await asyncio.to_thread(read_outline, session.workspace, location.name)


async def _prepare_overview(arguments: Overview, context: Context) -> Prepared:
    async def run(location: Location) -> Result:
        return await asyncio.to_thread(
            reports.overview, await _outline_of(context.session, location)
        )

    return prepare_read(context, arguments.path, run)


async def _prepare_find(arguments: FindSymbol, context: Context) -> Prepared:
    wanted = NamePath.parse(arguments.name_path, arguments.substring)
    workspace = context.session.workspace

    async def run(location: Location) -> Result:
        scope, reading = Scope.of(workspace, location), Reading(workspace)
        matches, others = await find_definitions(scope, wanted, reading, arguments.depth > 0)
        notes = [*reports.reading_notes(reading, "define it"), withheld_note(scope, False)]
        if not matches:
            text = reports.no_symbol(arguments.name_path, others)
            return Result(with_notes(text, *notes), summary="no symbols")
        report = partial(reports.definitions, matches, arguments.depth, arguments.include_body)
        return await asyncio.to_thread(report, notes)

    return prepare_read(context, arguments.path, run)


async def _prepare_references(arguments: FindReferences, context: Context) -> Prepared:
    wanted, session = NamePath.parse(arguments.name_path), context.session

    async def run(location: Location) -> Result:
        home = await _outline_of(session, location)
        reading = Reading(session.workspace)
        try:
            return await _references(session, home, _choose(home, wanted, arguments), reading)
        finally:
            reading.stop()  # frees the thread after a cancellation

    return prepare_read(context, arguments.path, run)


def _choose(home: Outline, wanted: NamePath, arguments: FindReferences) -> list[Symbol]:
    """One symbol, with its overloads."""
    named = [each for each in home.symbols if wanted.fits_name(each.name)]
    fitting = [each for each in named if wanted.fits(each.chain, each.namespaces, each.overload)]
    fitting = [each for each in fitting if each.kind != "impl"] or fitting
    # A class is meant rather than its constructor, and a function rather than a method like it.
    exact = [each for each in fitting if each.chain[each.namespaces :] == wanted.parts]
    fitting = exact or fitting
    if not fitting:
        raise UserError(reports.no_symbol(arguments.name_path, [(home, each) for each in named]))
    chains = sorted({"/".join(each.chain) for each in fitting})
    if len(chains) > 1:
        raise UserError(f"{arguments.name_path} could be {' or '.join(chains[:10])}. Name one.")
    return fitting


async def _references(
    session: Services, home: Outline, targets: list[Symbol], reading: Reading
) -> Result:
    workspace, source, target = session.workspace, home.source, targets[0]
    scope = Scope.of(workspace, workspace.locate("."))
    family = [each for each in LANGUAGES if each.family == source.language.family]
    files = nearest_first(
        await occurrences(scope, target.name, family, reading, "files"), source.name
    )
    try:
        places: dict[str, list[tuple[int, int]]] = {}
        async with session.language_servers.using(source.language, REFERENCE_SECONDS) as server:
            for each in targets:
                for path, found in (await server.references(source, each.name_at, files)).items():
                    places.setdefault(path, []).extend(found)
    except UnavailableError as error:
        reading.start()
        named, importers = await asyncio.to_thread(references_by_name, home, target, files, reading)
        origin = "Matched by name, so some may mean another symbol" + (
            f"; {error}" if str(error) else ""
        )
        apart = [name for name in named if name not in importers]
        notes = [*reports.reading_notes(reading, "use it"), withheld_note(scope, False)]
        return reports.references(target, named, origin, apart, notes)
    reading.start()
    located = ((workspace.locate(path), found) for path, found in places.items())
    visible = {
        at.name: found for at, found in located if at.open_to_model or at.name == source.name
    }
    exact = await asyncio.to_thread(references_at, visible, target, reading)
    notes = [*reports.reading_notes(reading, "use it"), withheld_note(scope, False)]
    if rest := [name for name in files if name not in visible and name != source.name]:
        notes.append(f"The name also occurs in {counted(len(rest), 'other file')}; grep shows them")
    return reports.references(target, exact, f"From {server.title}", [], notes)


TOOLS = (
    Tool(
        "GetSymbolsOverview",
        "read",
        "A source file's top-level symbols, with signatures and lines.",
        Overview,
        _prepare_overview,
    ),
    Tool(
        "FindSymbol",
        "read",
        "Find definitions. name_path: m, Class/m, /Class/m (from the top) or m[1] (an overload).",
        FindSymbol,
        _prepare_find,
    ),
    Tool(
        "FindReferencingSymbols",
        "read",
        "Find a symbol's uses in code.",
        FindReferences,
        _prepare_references,
    ),
)
