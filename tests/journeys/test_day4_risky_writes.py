"""Delete rows and restart a service, with a crash in between. Nothing may run twice."""

from tests.support.model_server import call

PASSWORD = "hunter2-Xk9-staging"
WHERE = " OR ".join(f"email = 'test{n}@example.com'" for n in range(9))
DELETE = f'./ops sql "DELETE FROM customers\n  WHERE {WHERE}"'
OPS = """#!/bin/sh
echo "$1" >> calls.log
case $1 in
  restart) echo stopping; sleep 100 ;;
  status) echo "active since a minute" ;;
esac
"""
DENY_WITH_A_REASON = ["down"] * 4


def test_day(start, configure, server, work):
    configure()
    (work / "ops").write_text(OPS)
    (work / "ops").chmod(0o755)
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (work / "app.log").write_text(f"connecting as admin:{PASSWORD}\n")

    def calls():
        return (work / "calls.log").read_text().split()

    with start("--mode", "plan", "--pin", "staging only") as term:
        term.see("· plan ·", "staging only")
        term.enter("/pin delete at most 500 rows", "not a guard")

        # Reads go ahead, and the record says that a value is masked.
        server.say(call("bash", command="cat app.log"), "The log is clean.")
        term.turn("Inspect the logs", "The log is clean.")
        term.enter("/evidence e1", "admin:[masked:DB_PASSWORD]", "secrets masked")
        term.close()

        # The approval shows the whole chain, the part that needs it, and the pins.
        term.enter("/mode ask", "· ask ·")
        server.say(
            call("bash", command=f"wc -l app.log && {DELETE}"),
            call("write_file", file_path="clean.sh", content=DELETE),
            call("bash", command="./ops backup"),
            call("bash", command=DELETE),
            call("bash", command="./ops restart"),
        )
        term.enter("Clean up", "wc -l app.log &&", "! runs ./ops sql", "You pinned: staging only", "in /")
        term.answer(*DENY_WITH_A_REASON)
        term.see("Why not?")
        term.enter("back up first", "denied, so it did not run", "Allow write_file?")
        assert "back up first" in server.requests[-1].text
        term.answer(*["down"] * 4)

        # One approval covers one command.
        term.see("Allow bash?", "./ops backup")
        term.answer()
        term.see("✓ bash ./ops backup", "Allow bash?")
        term.answer()
        term.see("✓ bash ./ops sql", "Allow bash?", "./ops restart")
        term.answer()

        # Esc on a hanging command leaves its outcome unknown.
        term.see("│ stopping")
        term.press("esc")
        term.see("stopped waiting, outcome unknown", "may have taken effect", "ready ·")
        term.turn("/compact", "Compacted from")

    with start("-c") as term:
        term.see("Outcome still unknown", "✓ bash ./ops sql", "ready ·")
        term.press("f4")
        term.see("Receipts", "./ops restart", "Enforced by AMOS")
        term.press("2")
        term.see("./ops backup")
        term.press("down")
        term.see("test8@example.com", "the user (once)", "exit 0")
        term.close()

        # A repeat is flagged. My own check settles it.
        server.say(call("bash", command="./ops restart"), "I will wait.")
        term.enter("Go on", "repeats e6, whose outcome is unknown")
        term.answer()
        term.see("I will wait.", "ready ·")
        term.turn("!./ops status", "active since a minute")
        term.press("f4")
        term.see("Receipts", "c confirm")
        term.press("c")
        term.see("What became of this?")
        term.press(*["down"] * 4)
        term.enter("")
        term.see("What became of this?", without=["say how I know"])
        term.enter("", "e9 shell !./ops status")
        term.enter("", "completed  bash ./ops restart")
        term.close()

        # Rewinding undoes nothing outside. An approval rings, and waits.
        term.enter("/rewind 2 conversation --yes", "receipts and pinned notes stay", "› Clean up")
        server.say(call("bash", command="./ops report"))
        rung = term.bells
        term.enter("", "waiting for you", "./ops report")
        term.until(lambda: term.bells > rung)
        term.press("esc")
        term.see("ready ·")
        term.enter("/export ticket.md", "Exported to")

    assert calls() == ["backup", "sql", "restart", "status"]
    ticket = (work / "ticket.md").read_text()
    order = [
        "denied, not started",
        "back up first",
        "./ops backup",
        "allowed by the user (once)",
        "outcome unknown",
    ]
    assert sorted(order, key=ticket.index) == order
    assert ticket.count(f"WHERE {WHERE}") >= 2
    assert not any(PASSWORD in text for text in [ticket, *(request.text for request in server.requests)])
