"""Small coding tasks for a hosted model, each checked by its own tests. These cost money.

The model is `BOB_TUI_MODEL`, or else the suggested one of the first provider whose key is set.
"""

import json
import os
import subprocess
import sys

import pytest

from bob_tui.llm.loading import start_loading
from bob_tui.llm.providers import PROVIDERS
from tests.support.screen import BOB_TUI

pytestmark = pytest.mark.timeout(900)
TASKS = {
    "fix": (
        "check.py fails. Fix the bug, and leave check.py as it is.",
        {"stats.py": "def median(values):\n    return sorted(values)[len(values) // 2]\n"},
        "from stats import median\nassert median([3, 1, 2]) == 2\nassert median([4, 1]) == 2.5\n",
    ),
    "write": (
        "Write the module that check.py needs.",
        {},
        "from duration import seconds\n"
        "assert [seconds(t) for t in ('90s', '2h', '1h30m5s')] == [90, 7200, 5405]\n",
    ),
    "rename": (
        "Rename calc to total_price everywhere, so that check.py passes.",
        {
            "cart.py": "def calc(prices):\n    return sum(prices)\n",
            "bill.py": "from cart import calc\n\ndef bill(cost):\n    return f'${calc(cost)}'\n",
        },
        "import bill, cart\nassert not hasattr(cart, 'calc')\n"
        "assert cart.total_price([1]) == 1 and bill.bill([1, 2]) == '$3'\n",
    ),
}


@pytest.fixture(scope="module")
def hosted_model():
    if name := os.environ.get("BOB_TUI_MODEL"):
        return name
    provider = next((name for name, each in PROVIDERS.items() if each.found_in(os.environ)), None)
    if not provider:
        pytest.skip("needs a provider's key, or BOB_TUI_MODEL")
    start_loading().result()
    from bob_tui.llm.catalog import coding_models

    return coding_models(provider)[0]


@pytest.mark.parametrize("task", TASKS)
def test_the_model_makes_the_check_pass(hosted_model, ws, task):
    prompt, files, check = TASKS[task]
    for name, text in (files | {"check.py": check}).items():
        (ws / name).write_text(text)
    options = ["--allow=edit", "--allow-command=python3 check.py", "--max-turns=20", "--max-cost=1"]
    prompt += " Check it with `python3 check.py`."

    done = subprocess.run(
        [BOB_TUI, "run", "--format=json", f"--model={hosted_model}", *options, prompt],
        cwd=ws,
        input="",
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode in (0, 3), done.stderr + done.stdout
    print(f"\n{hosted_model}, {task}: {json.loads(done.stdout)['stats']}")
    assert (ws / "check.py").read_text() == check
    subprocess.run([sys.executable, "-B", "check.py"], cwd=ws, check=True)
