from pathlib import Path

from bob_tui.tools.registry import BUILT_IN

MANUAL = Path(__file__).parents[2] / "docs/tools.md"


def test_the_manual_has_every_tool_with_its_arguments():
    rows = MANUAL.read_text().split("\n")
    for name, tool in BUILT_IN.items():
        (row,) = (row for row in rows if f"| `{name}` |" in row)
        schema = tool.arguments.model_json_schema()
        for argument in schema["properties"]:
            assert f"`{argument}{'' if argument in schema['required'] else '?'}`" in row
