"""/runtime: files to and from a hosted sandbox."""

import asyncio
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from amos_tui.addons.runtimes.commands.conversation import external_runtime
from amos_tui.addons.runtimes.drivers import transfers
from amos_tui.agent.envelope import STOPPED
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import short_size

if TYPE_CHECKING:
    from amos_tui.addons.runtimes.external import External
    from amos_tui.harness.driver import RemoteFile


@command("runtime upload", "Copy a workspace file to the hosted sandbox", "PATH [NAME]")
async def upload(call: Invocation) -> Result:
    bench, external, words = call.bench, await external_runtime(call, "files"), call.words(1, 2)

    async def work() -> Text:
        _require_settled(external)
        data = await asyncio.to_thread(transfers.read_for_upload, bench.workspace, words[0], bench.secrets)
        name = transfers.check_name(words[1] if words[1:] else PurePosixPath(words[0]).name)
        path = await (await external.open(None)).upload(name, data)
        return Text(
            text=f"Uploaded {words[0]} ({short_size(len(data))}). The agent finds it at {path}",
            data={"path": path, "size": len(data)},
        )

    return await bench.runs.operate("an upload", work) or STOPPED


@command("runtime files", "List the files that the hosted agent has put out")
async def files(call: Invocation) -> Result:
    found = await _outputs(call)
    return Table(
        title="Outputs",
        columns=("Id", "Path", "Size"),
        rows=[(file.id, file.path, short_size(file.size)) for file in found],
        note="/runtime download takes an id or a name." if found else "The agent has put out no files.",
        data=found,
    )


@command("runtime download", "Copy one of those files into the workspace", "FILE [PATH]")
async def download(call: Invocation) -> Result:
    bench, external, words = call.bench, await external_runtime(call, "files"), call.words(1, 2)

    async def work() -> Text:
        _require_settled(external)
        named = [f for f in await _outputs(call) if words[0] in (f.id, f.path, PurePosixPath(f.path).name)]
        if len({file.path for file in named}) != 1:
            problem = "Several outputs are" if named else "No output of this conversation is"
            raise UsageError(f"{problem} called {words[0]}. /runtime files lists their ids.")
        file = named[-1]  # its latest version
        transfers.check_size(file.path, file.size)
        given = words[1] if words[1:] else transfers.check_name(PurePosixPath(file.path).name)
        transfers.place_for_download(bench.workspace, given)
        data = await (await external.conversation.driver()).download(file)
        path = transfers.place_for_download(bench.workspace, given)  # the folder may have changed meanwhile
        await asyncio.to_thread(transfers.write_download, path, data)
        return Text(
            text=f"Downloaded {file.path} to {given} ({short_size(len(data))}).",
            data={"path": str(path), "size": len(data)},
        )

    return await bench.runs.operate("a download", work) or STOPPED


async def _outputs(call: Invocation) -> "list[RemoteFile]":
    conversation = (await external_runtime(call, "files")).conversation
    return await (await conversation.driver()).files() if "id" in conversation.link.handle else []


def _require_settled(external: "External") -> None:
    if external.conversation.unfinished:
        raise UsageError("Files move only between turns. /runtime resume follows the last one to its end.")
