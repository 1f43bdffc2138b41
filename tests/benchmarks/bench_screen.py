"""Each view and each heavy step in the real program, on first use, at a usual size and at ten times that."""

import asyncio
from random import Random

from tests.benchmarks.on_screen import print_table, resumed
from tests.benchmarks.race import corpus
from tests.benchmarks.stage import LINES, TURNS, populate, stage
from tests.support import dialects
from tests.support.model_server import call
from tests.support.terminal import KEYS

ESC = KEYS["esc"]


def views(watch):
    for name, keys, text in (
        ("Evidence view", KEYS["f3"], "Search, or type"),
        ("Task view", KEYS["f4"], "Receipts"),
        ("Routing view", KEYS["f5"], "Whole session"),
        ("palette", KEYS["^p"], "Commands and actions"),
        ("key help", KEYS["f1"], "Anywhere"),
    ):
        watch.step(name, keys, text)
        watch.press(ESC)
    watch.step("Context view", KEYS["f2"], "largest first")
    watch.step("its requests", "2", "· changes since")
    watch.step("a request's body", "v", "body, indented")
    watch.step("a compaction's preview", "3", "ould ")
    watch.press(ESC)
    watch.step("find", KEYS["^f"], "Find")
    watch.step("find the oldest", lambda: watch.terminal.paste("question 1?"), "▌ question 1?")
    watch.press(ESC)
    for line, text in (("/resume", "Preview"), ("/rewind", "Rewind to before"), ("/theme", "amos-light")):
        watch.command(line, text)
        watch.press(ESC)
    for name, keys, text in (
        ("command completion", "/", "Choose the model"),
        ("file completion", "@file77.", "file77.py"),
    ):
        watch.step(name, keys, text)
        watch.press(KEYS["^u"])


def heavy_turns(watch, server, scale):
    rng = Random(scale)
    source = "".join(f"line_{n} = call({n})\n" for n in range(LINES * scale))
    for number, (name, says) in enumerate(
        {
            "read a big file": [call("read_file", file_path="big.py")],
            "write a big file": [call("write_file", file_path="new.py", content=source)],
            "a big output": [call("bash", command="cat big.py big.py big.py")],
            "a long answer": [],
        }.items()
    ):
        server.say(*says, f"{corpus.markdown(rng, 100 if says else 5000 * scale)}\n\nfinished{number}")
        watch.press("go")
        watch.step(name, "\r", f"finished{number}")
    watch.command("/mode ask", " ask · ")
    server.say(call("write_file", file_path="asked.py", content=source.replace("line", "row")))
    watch.press("go")
    watch.step("the approval of a big file", "\r", "row_9 = ")
    watch.press(ESC)
    watch.step("paste a big file", lambda: paste(watch, source), "[pasted ")
    server.say("finished")
    watch.step("send it", "\r", "in all")
    watch.step("expand everything", KEYS["^o"], f"line_{LINES * scale - 20} ")
    watch.press(KEYS["^o"])


def paste(watch, text):
    for start in range(0, len(marked := f"\x1b[200~{text}\x1b[201~"), 2000):
        watch.terminal.send(marked[start : start + 2000])


def commands(watch):
    for line, text in (
        ("/diff", "Changes in this session"),
        ("/help", "/theme"),
        ("/export out.md", "Exported"),
        ("/fork", "AMOS  fork "),
        ("/compact", "as asked"),
    ):
        watch.command(line, text)
        watch.press(ESC)


def main():
    columns = {}
    dialects.PIECE = 400  # or the scripted server's own pace would be what is timed
    for heading, scale in (("usual", 1), ("ten times", 10)):
        with stage() as (server, launch):
            asyncio.run(populate(launch, server, scale))
            with resumed(launch, f"answer {TURNS * scale - 1}.") as watch:
                views(watch)
                heavy_turns(watch, server, scale)
                commands(watch)
                columns[heading] = watch.figures
    print_table(columns)


if __name__ == "__main__":
    main()
