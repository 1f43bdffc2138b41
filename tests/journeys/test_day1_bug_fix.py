"""Fix a bug in a repository, and lose the connection at the end."""

import sqlite3
import threading
from contextlib import closing

from tests.support.model_server import Say, call

TAX = b"def total(amount):\r\n    return round(amount, 2)\r\n"
TRACEBACK = "\n".join(f'  File "billing.py", line {n}, in step{n}' for n in range(200))
PLAN = "1. Round by currency\n2. Rewrite everything"
TESTS = "seq -f 'test %g passed' 30000; until [ -e go ]; do sleep 0.05; done"
MESSAGE = "Round totals by currency\n\nThe yen has no minor unit."


def edit():
    return call("edit_file", file_path="src/tax.py", old_string="amount, 2", new_string="amount, places")


def test_day(start, configure, server, work, home):
    configure(window=40_000)
    tax = work / "src/tax.py"
    for path, text in {
        "src/tax.py": TAX,
        "AGENTS.md": b"Run the tests before you finish.",
        ".agents/skills/release/SKILL.md": b"---\nname: release\ndescription: Cut a release.\n---\nTag it.",
    }.items():
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).write_bytes(text)

    with start(VISUAL="sed -i.old s/Rewrite.everything/Test/") as term:
        term.see("Found AGENTS.md", "Found 1 skill: release", "ready · big · ask", "a glass box")

        # A long paste folds, an attachment shows its size, and nothing is sent until Enter.
        term.press("shift+tab", "shift+tab")
        term.paste(TRACEBACK)
        term.type(" Fix @src/tax.py ")
        term.see("· plan ·", "[pasted 200 lines]", "+ src/tax.py", "draft")
        assert not server.requests

        # A pin during the run applies from its next request.
        reading = threading.Event()
        server.say(Say("Reading.", calls=[("bash", {"command": "ls src"})], hold=reading), PLAN)
        term.enter("", "Reading.", "Fix @src/tax.py")
        term.enter("/pin do not change the public API", "It applies from the", "working")
        reading.set()
        term.see("Carry out this plan?")
        term.press("esc")
        term.see("Rewrite everything", "ready ·")
        assert "work" in term.text.partition("ready ·")[0]  # a long title leaves the folder in view
        assert TRACEBACK in server.requests[0].text and "public API" in server.requests[1].text

        # The edited plan becomes the task list. Typing does not answer the approval that follows.
        typing = threading.Event()
        server.say(
            Say("Starting.", calls=[("read_file", {"file_path": "src/tax.py"})], hold=typing),
            edit(),
            call("read_file", file_path="src/tax.py"),
            edit(),
            "Edited.",
        )
        term.press("^g")
        term.see("Pin your version as the task list")
        term.enter("", "Starting.", "· ask ·", "2. Test")
        term.type("yes and")
        term.see("yes and")
        typing.set()
        term.see("Allow once", "Allow for this session", "Deny with a reason", "round(amount, places)")
        term.type(" any 1")
        term.see("yes and any 1", "waiting for you", without=["␍"])

        # My own change to the file makes that edit out of date.
        tax.write_bytes(TAX + b"# mine\r\n")
        term.press("^u", "tab")
        term.answer()
        term.see("changed", "Allow once")
        term.answer()
        term.see("Edited.", "ready ·")
        assert tax.read_bytes() == TAX.replace(b"2", b"places") + b"# mine\r\n"

        # A server in the background, noisy tests, a steer and a queued message.
        term.enter("/mode auto", "· auto ·")
        server.say(
            call("bash", command="sleep 100", run_in_background=True),
            call("bash", command=TESTS),
            "Only billing, then.",
            "The changelog is updated.",
        )
        term.enter("Run the tests", "test 30000 passed", "1 job ·")
        term.enter("only the billing module", "steer")
        term.type("then update the changelog")
        term.press("^s")
        term.see("only the billing module", "queued", "esc stops")
        (work / "go").touch()
        term.see("The changelog is updated.", "ready ·")
        term.enter("/jobs stop 1", "Job 1: stopped")
        term.see(without=["1 job ·"])

        # The largest item is on top, and can be dropped. A compaction reports its sizes.
        term.press("f2")
        term.see("test 1 passed")
        term.press("d")
        term.see("dropped")
        term.close()
        term.turn("/compact", "Compacted from", "/uncompact", "3 pins kept")

        # Rewinding restores what AMOS wrote, and keeps what I did.
        term.press("esc", "esc")
        term.see("Rewind to before")
        term.enter("Carry out", "Files to restore", "src/tax.py", "cannot be undone", "sleep 100")
        term.enter("", "Restored", "› Carry out the plan")
        assert tax.read_bytes() == TAX + b"# mine\r\n"

        server.say(call("read_file", file_path="src/tax.py"), edit(), f"Commit it:\n```\n{MESSAGE}\n```")
        term.turn("", "The yen has no minor unit.")
        term.type("half a thought")
        term.until(lambda: draft_is_saved(home, "half a thought"))

    with start("-c") as term:
        term.see("The yen has no minor unit.", "do not change the", "half a thought")
        term.press("^u")
        term.enter("/diff", "Changes in this session", "round(amount, places)")
        assert "␍" not in term.text
        term.close()
        term.enter("/copy code", "Copied")
        assert term.clipboard.strip() == MESSAGE


def draft_is_saved(home, text):
    with closing(sqlite3.connect(home / "amos.db")) as db:
        return db.execute("SELECT 1 FROM unsent_drafts WHERE text = ?", (text,)).fetchone()
