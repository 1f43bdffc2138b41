"""What the store takes for each byte of text: `python -m tests.benchmarks.bench_store [--log FILE] [--tables]`.

The text is real: Python's own source and its manual, and a log of yours or else a listing of its files. Each goes
through whole turns on a loopback model, as answers and as tool output, in short pieces and in long ones.
"""

import argparse
import asyncio
import subprocess
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

from msgspec.structs import replace

from amos_tui.evidence.indexing import catch_up
from amos_tui.headless.nobody import Nobody
from amos_tui.wiring import new_workbench
from tests.benchmarks.stage import stage
from tests.support.driving import send
from tests.support.model_server import call

LIBRARY = Path(sysconfig.get_path("stdlib"))
PIECES, MOST_BYTES = 150, 600_000


def texts(log):
    listing = ["ls", "-lR", "--", LIBRARY]
    return {
        "code": "".join(path.read_text() for path in sorted(LIBRARY.glob("*.py"))),
        "prose": "".join(topics.values()),
        "log": log.read_text(errors="replace") if log else subprocess.check_output(listing, text=True),
    }


def table_sizes(db):
    query = "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1"
    return dict(db.execute(query))


def file_size(db):
    return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


async def measure(text, size, kind, api, tables):
    pieces = [text[at : at + size] for at in range(0, min(len(text), MOST_BYTES), size)][:PIECES]
    with stage() as (server, launch):
        async with new_workbench(replace(launch, api=api, context_window=200_000), Nobody()) as bench:
            await send(bench)
            empty = await bench.store.read(file_size)
            before = await bench.store.read(table_sizes) if tables else {}
            for number, piece in enumerate(pieces):
                if kind == "answers":
                    server.say(piece)
                else:
                    (launch.workspace / f"{number}.txt").write_text(piece)
            if kind == "answers":
                for number in range(len(pieces)):
                    await send(bench, f"question {number}?")
            else:
                for first in range(0, len(pieces), 10):
                    numbers = range(first, min(first + 10, len(pieces)))
                    server.say(*(call("read_file", file_path=f"{n}.txt") for n in numbers), "Read.")
                    await send(bench)
            await catch_up(bench.store)
            given = sum(len(piece.encode()) for piece in pieces)
            figure = f"{(await bench.store.read(file_size) - empty) / given:.1f}"
            after = await bench.store.read(table_sizes) if tables else {}
    shares = sorted(
        (((now - before.get(name, 0)) / given, name) for name, now in after.items()), reverse=True
    )
    return figure + "".join(f", {name} {share:.2f}" for share, name in shares if share >= 0.03)


async def main(given):
    for name, text in texts(given.log).items():
        for kind in ("answers", "output"):
            for size in given.sizes:
                figure = await measure(text, size, kind, given.api, given.tables)
                print(f"{name} as {kind} of {size:,} bytes: {figure}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--api", default="responses", choices=("chat", "responses", "messages"))
    parser.add_argument("--sizes", type=int, nargs="+", default=(500, 2000, 10_000))
    parser.add_argument(
        "--tables", action="store_true", help="give each table's share; needs SQLite's dbstat"
    )
    asyncio.run(main(parser.parse_args()))
