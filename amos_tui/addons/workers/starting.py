"""Starting or continuing a worker, for the user or for another worker."""

import shlex

from msgspec.structs import replace

from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.history import WorkerSessionState, session_state_of
from amos_tui.addons.workers.host import Host, Listener, WorkerResult
from amos_tui.addons.workers.plan import make_plan
from amos_tui.addons.workers.run import WorkerRun
from amos_tui.config.connectors import LAUNCH
from amos_tui.schema.errors import ConfigError, ToolError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import Prompt
from amos_tui.session.journal import Session
from amos_tui.session.opening import sub_run
from amos_tui.store import sessions


async def start(host: Host, worker: Worker, run_inputs: WorkerInputs) -> WorkerResult:
    """Plan and run a worker.

    If it cannot begin, this raises with no event and no receipt. A cancellation gets a receipt, and is then
    re-raised.
    """
    host.session.channel.publish(Activity(label="checking the sources"))
    plan = await make_plan(host, worker, run_inputs)
    return await WorkerRun(host, plan, None, Siblings(host, run_inputs).invoke).execute(
        Prompt(text=run_inputs.input, attachments=tuple(plan.attachments))
    )


async def carry_on(
    host: Host, worker_state: WorkerSessionState, prompt: Prompt, changes: WorkerInputs
) -> WorkerResult:
    """Continue a session's worker. The prompt answers its pending question, or else begins another run."""
    text, (old, pins) = worker_state.accepted(prompt.text), await worker_state.run_inputs(host.session.store)
    model = changes if changes.connector or changes.model else old
    if (
        model.connector == LAUNCH
        and LAUNCH not in host.connectors.all()
        and (route := host.session.state.route)
    ):
        target = route.target
        flags = [
            "--base-url",
            target.base_url,
            *["--api", target.api] * (target.api != "chat"),
            "--model",
            target.model,
        ]
        raise ConfigError(
            f"This worker last ran on a server given with --base-url, which is not saved. "
            f"Repeat {shlex.join(flags)}, or choose another model."
        )
    run_inputs = WorkerInputs(
        input=old.input if worker_state.question else text,
        files=changes.files,
        parameters=old.parameters | changes.parameters,
        sources=old.sources | changes.sources,
        tools=old.tools | changes.tools,
        connector=model.connector,
        model=model.model,
        approved=changes.approved + old.approved * bool(worker_state.question),
    )
    pins = {name: revision for name, revision in pins.items() if name not in changes.sources}
    given = {name.lower() for name, new in changes.parameters.items() if old.parameters.get(name) != new}
    plan = await make_plan(host, await worker_state.worker(host.session.store), run_inputs, pins, given)
    return await WorkerRun(
        host, plan, worker_state, Siblings(host, run_inputs, worker_state, text).invoke
    ).execute(Prompt(text=text, attachments=(*prompt.attachments, *plan.attachments)))


class Siblings:
    """The workers that one run invokes. Each has its own bindings and permissions, and shares only the user's
    choice of model. Its question pauses its caller, and it hears the answer from the user, not from the caller."""

    def __init__(
        self,
        host: Host,
        run_inputs: WorkerInputs,
        worker_state: WorkerSessionState | None = None,
        answer: str = "",
    ) -> None:
        self._host, self._choice = host, WorkerInputs(connector=run_inputs.connector, model=run_inputs.model)
        self._answered, self._answer = worker_state.question if worker_state else None, answer
        actions = worker_state.paused["actions"] if worker_state and worker_state.paused else ()
        self._waiting = {a["target"]: a["metadata"]["log"] for a in actions if a["status"] == "pending"}

    async def invoke(self, worker: Worker, text: str) -> WorkerResult:
        name = worker.definition.id
        child = await self._session(worker)
        host = replace(
            self._host,
            session=child,
            sources={},
            starts_servers=False,
            listener=Listener(),
            depth=self._host.depth + 1,
        )
        if not ((worker_state := await session_state_of(child)) and worker_state.paused):
            result = await start(host, worker, replace(self._choice, input=text))
        elif worker_state.question == self._answered:
            result = await carry_on(host, worker_state, Prompt(text=self._answer), self._choice)
            self._answered = None
        else:  # the user has not been asked this one yet
            result = WorkerResult(
                status="blocked", receipt=worker_state.paused, question=worker_state.question
            )
        self._waiting.pop(name, None)
        self._waiting |= {name: child.id} if result.question else {}
        return result

    async def _session(self, worker: Worker) -> Session:
        root, waiting = self._host.session.root, self._waiting.get(worker.definition.id)
        for info in await root.store.read(sessions.sub_runs, root.id) if waiting else ():
            if info.id == waiting:
                await (child := Session(root.store, info, root.secrets, parent=root)).load()
                return child
        if waiting:  # starting it afresh could repeat what it has done
            raise ToolError(f"{worker.title} is paused in the session that this one was copied from.")
        return sub_run(root, worker.title)
