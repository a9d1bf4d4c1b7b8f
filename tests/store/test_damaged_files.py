import pytest

from bob_tui.protocol.base import UserError
from bob_tui.protocol.proposals import Rule
from bob_tui.protocol.trust import TrustItem
from bob_tui.store.folders import project_folder
from bob_tui.store.rules import read_project_rules, write_project_rules
from bob_tui.store.server_switches import read_switches, save_switch
from bob_tui.store.trust import grant_trust, read_trust


def test_a_byte_that_is_not_utf8_grants_nothing_and_is_no_crash(ws):
    grant_trust(ws, [TrustItem("marker", "", "", "digest")], folder=True)
    save_switch(ws, "marker", True)
    write_project_rules(ws, (Rule("execute", "marker"),))
    for path in project_folder(ws).iterdir():
        path.write_bytes(path.read_bytes().replace(b'"marker"', b'"mark\xffr"'))
    assert not read_trust(ws).folder
    assert read_switches(ws) == {}
    with pytest.raises(UserError, match=r"rules\.json cannot be read"):
        read_project_rules(ws)
