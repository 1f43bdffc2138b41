"""A workspace and a store of a usual size, or a multiple of it."""

import contextlib
import tempfile
from pathlib import Path
from random import Random

from amos_tui.headless.nobody import Nobody
from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Message
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info
from amos_tui.wiring import new_workbench
from tests.benchmarks.race import corpus
from tests.support.driving import send
from tests.support.model_server import ModelServer, call

FILES, TURNS, SESSIONS, LINES = 2000, 30, 500, 2000  # the usual size


@contextlib.contextmanager
def stage():
    with tempfile.TemporaryDirectory() as top, ModelServer() as server:
        (work := Path(top, "work")).mkdir()
        yield (
            server,
            Launch(workspace=work, home=Path(top, "home"), base_url=server.url, model="m", mode="auto"),
        )


async def populate(launch, server, scale):
    rng = Random(scale)
    bodies = [corpus.markdown(rng, 1000) for _ in range(40)]
    for n in range(FILES * scale):
        (folder := launch.workspace / f"src/part{n // 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"file{n}.py").write_text(rng.choice(bodies) + "\nneedle = 1\n" * (n % 500 == 0))
    (launch.workspace / ".gitignore").write_text("*.log\nbuild/\n")
    (launch.workspace / "big.py").write_text(
        "".join(f"value_{n} = call({n})\n" for n in range(LINES * scale))
    )
    async with new_workbench(launch, Nobody()) as bench:
        for n in range(SESSIONS * scale):
            other = Session(bench.store, new_info(str(bench.workspace.root)), bench.secrets)
            answer = Message(role="assistant", text=rng.choice(bodies))
            await other.append(UserSaid(text=f"topic{n}"), ModelReplied(message=answer))
            other.lock.release()
        for n in range(TURNS * scale):
            read = call("read_file", file_path=f"src/part{n // 50}/file{n}.py")
            server.say(
                read,
                f"{corpus.markdown(rng, 250)}\n\nanswer {n}.",
            )
            await send(bench, f"question {n}?")
            server.requests.clear()
