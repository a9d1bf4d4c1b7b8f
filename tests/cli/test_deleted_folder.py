import pytest

from bob_tui.cli.main import main


@pytest.mark.parametrize("words", [[], ["attach"], ["sessions", "stop", "latest"]])
def test_a_current_folder_that_was_deleted_is_one_message(ws, monkeypatch, capsys, words):
    monkeypatch.setattr("bob_tui.cli.workbench.require_terminal", lambda: None)
    (ws / "gone").mkdir()
    monkeypatch.chdir(ws / "gone")
    (ws / "gone").rmdir()
    assert main(words) == 2
    assert capsys.readouterr().err == "bob-tui: The current folder no longer exists.\n"
