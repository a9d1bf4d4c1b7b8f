from tests.support.screen import wait_until
from tests.support.terminal import running_in


def test_attaching_at_another_size_brings_the_live_terminal_back(screen, model, ws):
    command = 'echo first-$((1+1)); read -p "Name: " x; echo "$x $(stty size)" > got; sleep 96'
    model.reply(calls=[("execute_command", {"command": command})])
    first = screen("--auto-approve", "Ask me.")
    first.shows("first-2")
    first.type("\x14Ad")
    first.shows("Name: Ad")
    first.close()

    second = screen("attach", size=(70, 20))
    second.shows("Term")
    second.type("\x14")
    second.shows("Name: Ad")
    second.shows("leave")
    second.type("a\r")
    second.until(lambda: "sleep 96" in running_in(ws))
    name, rows, columns = (ws / "got").read_text().split()
    assert name == "Ada" and int(rows) < 20 and 60 < int(columns) <= 70

    second.type("\x1d")
    second.hides("leave")
    second.type("/quit\r")
    wait_until(lambda: "sleep 96" not in running_in(ws), step=second.pump)
