"""The bash tool."""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from pydantic import Field

from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import BadCallError, ToolError
from amos_tui.schema.live import ToolOutput
from amos_tui.schema.outcomes import Completion, Outcome
from amos_tui.schema.text import one_line
from amos_tui.session.journal import Session
from amos_tui.tools.editing.text import HOW_TO_CONVERT
from amos_tui.tools.git import GUARDED_GIT
from amos_tui.tools.paths import locate
from amos_tui.tools.shell.confining import Confined, Confiner
from amos_tui.tools.shell.files_shown import LARGEST_FILE, files_shown
from amos_tui.tools.shell.jobs import Jobs, exit_outcome
from amos_tui.tools.shell.judge import Judgement, judge
from amos_tui.tools.shell.needs_more import serves_or_watches
from amos_tui.tools.shell.process import Process, ShellProcess
from amos_tui.tools.shell.stopped_by_sandbox import why_stopped
from amos_tui.tools.tool import Action, Arguments, Need, Tool, ToolContext, ToolResult, Unlisted, tool

MAX_TIMEOUT_MS = 600_000
TAIL_EVERY_SECONDS = 0.1
PAGE_BYTES = 100_000
_PATCH_PROGRAM = re.compile(r"apply_?patch( |$)")
_WORKS_THROUGH_A_DAEMON = re.compile(r"docker.*|podman|gradlew?|bazel(isk)?|mvnd|sbt|nx|tmux|systemctl|ssh")


class Bash(Arguments):
    command: str = Field(min_length=1)
    timeout: int | None = Field(
        None, gt=0, description="Milliseconds, up to 600000. It then goes on as a job"
    )
    description: Unlisted[str] = ""
    justification: Unlisted[str] = ""
    run_in_background: bool = False
    outside_sandbox: bool = Field(False, description="Only after the sandbox stopped it. Asks the user")
    workdir: Unlisted[str] = ""


def bash_tool(jobs: Jobs | None, default_timeout_ms: int, confiner: Confiner | None = None) -> Tool:
    """Build the bash tool. Without `jobs`, no process of a command outlives its call."""

    @tool(
        "bash",
        "Run a shell command. Use it to run programs, and to rename (mv), copy (cp) or delete (rm) files.",
        Bash,
    )
    async def bash(arguments: Bash, context: ToolContext) -> Action:
        folder, judgement = await asyncio.to_thread(_judged, arguments, context)
        placed = (
            await confiner.place(judgement, folder, context, wants_out=arguments.outside_sandbox)
            if confiner
            else ()
        )
        confined, warnings = (placed, ()) if isinstance(placed, Confined) else (None, placed)
        command = _Command(arguments, folder, judgement, context, jobs, confined)
        effect, needs = _rights(judgement, confined)
        if warnings and not needs:
            needs = (Need(kind="command", subject=arguments.command, reason=warnings[0]),)
        seconds = min(arguments.timeout or default_timeout_ms, MAX_TIMEOUT_MS) / 1000
        where = f"cd {context.workspace.show(folder)} && " * (folder != context.workspace.root)
        return Action(
            summary=one_line(context.session.clean_text(where + arguments.command), 200),  # masked, then cut
            effect=effect,
            needs=needs,
            alone=not judgement.read_only,
            warnings=warnings,
            purpose=arguments.justification or arguments.description,
            guard=confined.guard if confined else None,
            was_idle=command.was_idle,
            only_serves=any(map(serves_or_watches, judgement.reach.commands)),
            commands=judgement.commands,
            reads=judgement.files,
            changes=tuple(judgement.reach.written),
            replaces=tuple(judgement.reach.replaced),
            preview=where + arguments.command,
            syntax="bash",
            run=lambda: command.run(seconds),
            partial=lambda: command.result(Outcome()),
        )

    return bash


def _rights(judgement: Judgement, confined: Confined | None) -> tuple[Effect, tuple[Need, ...]]:
    """What a command can do where it will run, and the permissions that it needs for that."""
    if not confined:
        return "read" if judgement.read_only else "unknown", judgement.needs
    if confined.confinement.writable:
        return "write", (Need(kind="edit", subject="", reason="runs a command in the sandbox"),)
    return "read", ()


def _judged(arguments: Bash, context: ToolContext) -> tuple[Path, Judgement]:
    folder = locate(context, arguments.workdir).path if arguments.workdir else context.workspace.root
    if arguments.workdir and not folder.is_dir():
        raise ToolError(f"The workdir {arguments.workdir} is not a folder.")
    judgement = judge(arguments.command, context.workspace, folder)
    if context.by_model and any(map(_PATCH_PROGRAM.match, judgement.commands)):
        raise BadCallError(
            "Nothing ran: apply_patch must be the whole command. Send the other commands in a later call."
        )
    return folder, judgement


class _Command:
    def __init__(
        self,
        arguments: Bash,
        folder: Path,
        judgement: Judgement,
        context: ToolContext,
        jobs: Jobs | None,
        confined: Confined | None,
    ) -> None:
        self._judgement, self._context, self._jobs = judgement, context, jobs
        self._in_background, self._confined = arguments.run_in_background, confined
        self._environment = context.session.secrets.child_environment() | (
            GUARDED_GIT if judgement.read_only else {}
        )
        self._process = process = ShellProcess(
            arguments.command, folder, context.workspace.root, keep_stdout=context.for_data
        )
        for job in jobs.running if jobs and context.by_model else ():
            if (
                job.overdue
                and not job.private
                and (job.process.command, job.process.folder) == (process.command, folder)
            ):
                raise ToolError(
                    f"That command is still running as job {job.number}, so it was not started again. "
                    f'{_how_to_wait(job.number)}, or end it with action="stop".'
                )

    def result(self, outcome: Outcome, remark: str = "") -> ToolResult:
        (output, cut), stdout = self._process.output(), self._process.stdout
        told = f"\n[{remark}]".encode() if remark else b""
        return ToolResult(
            content=output + told,
            data=None if stdout is None else bytes(stdout),
            outcome=outcome,
            cut=cut,
            notice=remark.partition(". ")[0],
        )

    def was_idle(self, at: int) -> bool:
        programs = (Path(words[0]).name for words in self._judgement.reach.commands)
        through_daemon = not self._confined and any(map(_WORKS_THROUGH_A_DAEMON.fullmatch, programs))
        return not through_daemon and self._process.idle_times.was_idle(at)

    async def run(self, seconds: float) -> ToolResult:
        process, context = self._process, self._context
        sandbox, environment = (
            self._confined.launch(self._environment) if self._confined else ([], self._environment)
        )
        await process.start(environment, sandbox)
        if self._in_background and self._jobs:
            return self._as_job("Started in the background as job {}. You will be told when it ends")
        # A program needs the whole result, so its command cannot be sent to the background.
        waited_for = self._jobs.foreground if self._jobs and not context.for_data else set()
        waited_for.add(process)
        try:
            ended = await follow(process, seconds, context, lambda: process in waited_for)
            let_go = process not in waited_for
        finally:
            waited_for.discard(process)
        if not ended:
            if let_go:
                return self._as_job(
                    "The user sent it to the background, and it goes on as job {}", overdue=True
                )
            if self._jobs and context.by_model:
                return self._as_job(f"It outlasted its {seconds:g} s, and goes on as job {{}}", overdue=True)
            await process.stop()
            completion: Completion = (
                "settled" if _rights(self._judgement, self._confined)[0] == "read" else "unknown"
            )
            return self.result(
                Outcome(status="timed_out", completion=completion, detail=f"killed after {seconds:g} s")
            )
        outcome = exit_outcome(process.exit_code)
        if process.active and self._jobs:
            return replace(self._as_job("It left something running, now job {}"), outcome=outcome)
        await process.stop()
        return await self._with_files_shown(
            self.result(outcome, self._about_the_sandbox(outcome) or _about_the_encoding(process.tail()))
        )

    def _about_the_sandbox(self, outcome: Outcome) -> str:
        confined, workspace = self._confined, self._context.workspace
        if not confined or (outcome.ok and self._judgement.read_only):
            return ""
        if stopped := why_stopped(self._process.output()[0], confined.confinement, workspace):
            return stopped
        written = self._judgement.reach.written
        if confined.sandbox.own_tmp and any(map(workspace.in_sandbox, written)):
            return f"In the sandbox, /tmp is {workspace.scratch}"
        return ""

    def _as_job(self, remark: str, *, overdue: bool = False) -> ToolResult:
        assert self._jobs
        job = self._jobs.add(
            self._context.session, self._process, overdue=overdue, private=self._context.private
        )
        job.read = self._process.received
        outcome = Outcome(status="running", completion="running", detail=f"job {job.number}")
        remark = remark.format(job.number) + f". {_how_to_wait(job.number)}" * overdue
        if self._confined and self._confined.sandbox.own_tmp and not overdue:
            remark += ". It is in the sandbox, so no other command or browser reaches a port that it opens"
        return replace(self.result(outcome, remark), starts_job=job.number)

    async def _with_files_shown(self, result: ToolResult) -> ToolResult:
        """Mark as seen the files that the command printed, or that it wrote from a here-document."""
        files, output = self._judgement.files, result.content
        if not files or self._context.private or len(output) > LARGEST_FILE or b"\0" in os.fsencode(output):
            return result
        shown = os.fsencode(output) + b"\n" + os.fsencode(self._process.command)
        seen, in_part = await asyncio.to_thread(files_shown, files, shown)
        # Printing a file is reading it, so it has the room that read_file would have.
        printed = (
            bool(seen) and self._judgement.read_only and self._context.by_model and len(output) <= PAGE_BYTES
        )
        return replace(result, seen=seen, seen_in_part=in_part, requested_range=printed)


def _about_the_encoding(tail: str) -> str:
    garbled = "\ufffd" in tail[4:] and "\0" not in tail  # a cut can split the first character
    return f"Some of this is not UTF-8, and shows as \ufffd. {HOW_TO_CONVERT}" if garbled else ""


def _how_to_wait(number: int) -> str:
    return f'Wait for it with job(action="wait", id={number})'


async def follow(
    process: Process, seconds: float, context: ToolContext, wanted: Callable[[], bool] = lambda: True
) -> bool:
    """Publish the tail of a process's output until it exits.

    Returns False if it still runs after `seconds`, or is no longer `wanted`. Cancelling kills it.
    """
    try:
        return await show_output(process, seconds, context, wanted)
    except asyncio.CancelledError:
        await process.stop()
        raise


def masked_tail(process: Process, session: Session, size: int = 2000) -> str:
    """The end of a process's output. More than that is masked, since a cut could split a secret."""
    tail = process.tail(size + 10_000).encode()
    masked = session.secrets.mask_output(tail, Path(session.info.workspace), process.command)
    return masked.decode(errors="replace")[-size:]


async def show_output(
    process: Process, seconds: float, context: ToolContext, wanted: Callable[[], bool] = lambda: True
) -> bool:
    """Like `follow`, but cancelling leaves it running."""
    shown, deadline = 0, asyncio.get_running_loop().time() + seconds
    while not await process.wait(min(TAIL_EVERY_SECONDS, seconds)):
        if asyncio.get_running_loop().time() >= deadline or not wanted():
            return False
        if process.received != shown:
            shown, tail = process.received, masked_tail(process, context.session)
            context.session.channel.publish(ToolOutput(call_id=context.call_id, tail=tail))
    return True
