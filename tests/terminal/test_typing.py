"""What the user types reaches the program, and neither the model nor the disk."""

import json
import sys

import pytest

from bob_tui.protocol.terminal import PasteText, PressKey, WatchTerminal
from tests.support.agent import until
from tests.support.terminal import start_command, stored_bytes

NOTE = "[typed by the user]"


@pytest.fixture
def enter(agent):
    async def enter(command, **arguments):
        agent.open(auto_approve=True)
        job = await start_command(agent, command, **arguments)
        await agent.request(WatchTerminal(job.id, 80, 24, entered=True))
        await until(lambda: job.waiting)
        return job

    return enter


async def press(agent, job, keys):
    names = {"\r": "enter", "\t": "tab", "\x7f": "backspace", "\x03": "ctrl+c", "\x04": "ctrl+d"}
    for key in keys:
        await agent.request(PressKey(job.id, names.get(key, key), key))


async def outcome(agent, home, *secrets):
    await agent.finish()
    recorded = json.dumps(agent.model.requests) + stored_bytes(home).decode(errors="replace")
    assert not [
        secret for secret in secrets if secret in recorded + agent.session.jobs.recent_text()
    ]
    return agent.results[0].text


@pytest.mark.parametrize("flags", ["", "-e"], ids=["the terminal echoes", "readline echoes"])
async def test_an_echoed_line_is_left_out(agent, enter, ws, home, flags):
    job = await enter(f'echo before; read {flags} -p "Code: " x; echo "$x" > got; echo after')
    await press(agent, job, "q~zw\x7f\r")
    text = await outcome(agent, home, "q~z")
    assert text == f"before\nCode: {NOTE}\nafter\nExit code 0."
    assert (ws / "got").read_text() == "q~z\n"
    assert "Code: q~z" in job.display.emulator.text()


async def test_a_password_that_the_program_repeats_is_blanked(agent, enter, home):
    job = await enter('read -sp "Password: " x; echo; seq 9000; echo "bad password $x"; seq 9000')
    await press(agent, job, "hunter-two\r")
    await outcome(agent, home, "hunter-two")
    assert f"bad password {NOTE}".encode() in stored_bytes(home)


async def test_every_pasted_line_is_left_out(agent, enter, ws, home):
    job = await enter("printf 'Key: '; cat > got; echo saved")
    await agent.request(PasteText(job.id, "q~z\r\nz~q\r\n"))
    await press(agent, job, "\x04")
    assert (await outcome(agent, home, "q~z", "z~q")).endswith("saved\nExit code 0.")
    assert (ws / "got").read_text() == "q~z\nz~q\n"


async def test_a_paste_larger_than_the_terminals_buffer_arrives_whole(agent, enter, ws, home):
    text = "".join(f"private line {number}\n" for number in range(20_000))
    job = await enter("printf 'Text: '; cat > got; echo saved")
    await agent.request(PasteText(job.id, text))
    await press(agent, job, "\x04")
    assert (await outcome(agent, home, "private line")).endswith("saved\nExit code 0.")
    assert (ws / "got").read_text() == text


async def test_lines_typed_ahead_are_left_out_and_their_answers_are_not(agent, enter, home):
    job = await enter('while read -ep "> " x; [ "$x" != q ]; do echo "sum $(($x))"; done')
    job.type(b"1+2\r3*4\rq\r")
    text = await outcome(agent, home, "1+2", "3*4")
    assert "sum 3\n" in text and "sum 12\n" in text


async def test_a_key_that_is_not_echoed_hides_no_output(agent, enter, home):
    job = await enter("printf 'Press a key: '; read -sn1; echo; echo one; echo two")
    await press(agent, job, "z")
    assert await outcome(agent, home) == "Press a key: \none\ntwo\nExit code 0."


async def test_a_line_that_completion_redraws_is_left_out(agent, enter, ws, home):
    (ws / "one.a").touch()
    (ws / "one.b").touch()
    job = await enter("read -ep '> ' x")
    await press(agent, job, "hunter-two one.\t\t")
    await until(lambda: job.display.emulator.text().count("hunter-two") == 2)
    await press(agent, job, "a\r")
    await outcome(agent, home, "hunter-two")


async def test_a_recalled_line_is_left_out(agent, enter, home):
    job = await enter("history -s 'q~z'; read -ep '> ' x; echo ${#x}")
    await agent.request(PressKey(job.id, "up"))
    await press(agent, job, "\r")
    assert await outcome(agent, home, "> q~z") == f"> {NOTE}\n3\nExit code 0."


async def test_a_screen_that_the_user_typed_into_is_withheld(agent, enter, home):
    job = await enter(r"printf '\033[?1049hName: '; read x; read x", background=True)
    await agent.finish()
    await press(agent, job, "q~z\r")
    await until(lambda: "q~z" in job.display.emulator.text())
    assert "not shown" in (await agent.call("manage_job", job_id="1", stop=False)).text
    await agent.call("manage_job", job_id="1", stop=True)
    await outcome(agent, home, "q~z")


async def test_what_was_typed_into_a_full_screen_is_blanked_after_it(agent, enter, home):
    job = await enter(r"printf '\033[?1049hKey: '; read x; printf '\033[?1049lbad %s\n' $x")
    await press(agent, job, "hunter-two\r")
    assert await outcome(agent, home, "hunter-two") == f"bad {NOTE}\nExit code 0."


async def test_ctrl_c_interrupts_the_command_and_hides_nothing(agent, enter, home):
    job = await enter(f"{sys.executable} -c 'input(\"Go? \")'")
    await press(agent, job, "\x03")
    assert "Traceback (most recent call last)" in await outcome(agent, home)


async def test_ctrl_z_does_not_strand_the_command(agent, enter, home):
    job = await enter("read -p 'Go? ' x; echo went on")
    await agent.request(PressKey(job.id, "ctrl+z", "\x1a"))
    await press(agent, job, "\r")
    assert "went on" in await outcome(agent, home)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is reading")
async def test_a_read_without_a_prompt_is_noticed_and_a_sleep_is_not(agent, ws):
    sleeping = agent.session.jobs.start("echo working; sleep 90", ws, "agent")
    reading = agent.session.jobs.start("sleep .7; cat", ws, "agent")
    await until(lambda: reading.waiting)
    assert not sleeping.waiting
