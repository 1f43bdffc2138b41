"""The driver for Anthropic's Managed Agents. Anthropic hosts both the loop and the sandbox."""

from typing import Any, cast

import anthropic
from msgspec.structs import replace

from amos_tui.addons.runtimes.drivers.claude_tools import content_of
from amos_tui.addons.runtimes.drivers.hosted import NEVER_ARRIVED, HostedDriver
from amos_tui.addons.runtimes.drivers.managed_events import TERMINATED, EventReader
from amos_tui.harness.driver import HarnessError, Observer, RemoteFile, RemoteState, Setup, Turn
from amos_tui.harness.events import Ending, Gauged, Used
from amos_tui.providers.anthropic_sdk import AnthropicTransport
from amos_tui.schema.models import Usage
from amos_tui.schema.values import Json

INSTRUCTIONS = "The user can download only the files that you save in /mnt/session/outputs."
BETA = "managed-agents-2026-04-01"
PAGE = 100
_STATES: dict[str, RemoteState] = {"idle": "ready", "running": "running", "rescheduling": "running"}


class ManagedAgentsDriver(HostedDriver):
    """Holds one Managed Agents session, with the agent, environment and uploads created for it."""

    SDK = anthropic

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        transport = AnthropicTransport(self.target, setup.key, dict(setup.headers))
        self._client = transport.client.with_options(default_headers=cast(Any, transport.headers))
        self._api = self._client.beta

    async def open(self, turn: Turn | None) -> None:
        """Create the agent, environment and session, where they do not exist yet.

        Each id is saved as soon as it exists, so that a failure halfway leaves nothing unaccounted for.
        """
        setup, link = self.setup, self.link
        if setup.model and link.handle.get("model", setup.model) != setup.model:
            raise HarnessError(
                f"This conversation is fixed to {link.handle['model']}. /runtime new starts another."
            )
        with self.talking():
            if "agent" not in link.handle:
                await self._create_agent(setup.model or self.target.model)
            if not (setup.environment_id or link.handle.keys() & {"environment", "id"}):
                network: Any = {"type": "unrestricted" if setup.network else "limited"}
                made = await self._api.environments.create(
                    name=f"amos-{link.handle['agent']}", config={"type": "cloud", "networking": network}
                )
                await link.save(environment=made.id)
            if "id" not in link.handle:
                session = await self._api.sessions.create(
                    agent=link.handle["agent"],
                    environment_id=setup.environment_id or link.handle["environment"],
                )
                await link.save(id=session.id)

    async def latest(self) -> str:
        page = await self._api.sessions.events.list(self.session_id, order="desc", limit=1)
        return page.data[0].id if page.data else ""

    async def send(self, turn: Turn) -> None:
        await self._send({"type": "user.message", "content": content_of(turn)})

    async def interrupt(self) -> None:
        await self._send({"type": "user.interrupt"})

    async def watch(self, mark: Json, observer: Observer) -> Ending | None:
        await observer.report(Gauged(model=self.link.handle["model"]))
        events, reader = self._api.sessions.events, EventReader(observer, self._send)
        async with await events.stream(self.session_id, event_deltas=["agent.message"]) as stream:
            status = (await self._api.sessions.retrieve(self.session_id)).status
            history = []
            async for past in events.list(self.session_id, order="desc", limit=PAGE):
                if past.id == mark["after"]:
                    break
                history.append(past)
            ending = await reader.catch_up(history[::-1])
            if not ending and status == "terminated":
                return TERMINATED
            if not (reader.begun or mark.get("sent")) and status == "idle":
                return NEVER_ARRIVED
            while not ending and (event := await anext(stream, None)):
                ending = await reader.read(event)
        if ending:
            await self._report_cost(reader.usage, observer)
        return ending

    async def state(self) -> RemoteState:
        with self.talking():
            state = _STATES.get((await self._api.sessions.retrieve(self.session_id)).status, "terminal")
            if state == "ready":
                idle = await self._api.sessions.events.list(
                    self.session_id, order="desc", limit=1, types=["session.status_idle"]
                )
                if any(cast(Any, event).stop_reason.type == "requires_action" for event in idle.data):
                    return "waiting"
            return state

    async def upload(self, name: str, data: bytes) -> str:
        uploads, path = self.link.handle.get("uploads", {}), f"/mnt/session/uploads/{name}"
        if name in uploads.values():
            raise HarnessError(f"{path} is there already. Upload it under another name.")
        with self.talking():
            file = await self._api.files.upload(file=(name, data))
            await self.link.save(uploads=uploads | {file.id: ""})
            await self._api.sessions.resources.add(
                self.session_id, type="file", file_id=file.id, mount_path=f"/{name}"
            )
        await self.link.save(uploads=uploads | {file.id: name})
        return path

    async def files(self) -> list[RemoteFile]:
        with self.talking():
            listed = self._api.files.list(scope_id=self.session_id, limit=PAGE, betas=[BETA])
            found = sorted(
                [file async for file in listed if file.downloadable], key=lambda file: file.created_at
            )
        return [RemoteFile(id=file.id, path=file.filename, size=file.size_bytes) for file in found]

    async def download(self, file: RemoteFile) -> bytes:
        with self.talking():
            return await (await self._api.files.download(file.id, betas=[BETA])).read()

    async def delete(self) -> bool:
        handle = self.link.handle
        if "id" in handle:
            await self.remove(self._api.sessions.delete(handle["id"]))
        for file_id in handle.get("uploads", ()):
            await self.remove(self._api.files.delete(file_id))
        if "environment" in handle:  # one that the user configured is never in the handle
            await self.remove(self._api.environments.delete(handle["environment"]))
        await self.remove(self._api.agents.archive(handle["agent"]))  # the API cannot delete an agent
        return True

    async def close(self) -> None:
        await self._client.close()

    async def _create_agent(self, model: str) -> None:
        asking: Json = {"permission_policy": {"type": "always_ask"}}  # by default, nothing asks
        web = [asking | {"name": name, "enabled": self.setup.network} for name in ("web_fetch", "web_search")]
        tools: Any = {"type": "agent_toolset_20260401", "default_config": asking, "configs": web}
        chosen: Any = {"id": model, "effort": self.setup.effort} if self.setup.effort else model
        agent = await self._api.agents.create(name="AMOS", model=chosen, system=INSTRUCTIONS, tools=[tools])
        await self.link.save(agent=agent.id, model=model)

    async def _send(self, event: Any) -> None:
        await self._api.sessions.events.send(self.session_id, events=[event])

    async def _report_cost(self, usage: Usage, observer: Observer) -> None:
        """Report the turn's usage, with its cost.

        The service counts whole cents for the whole session, so a turn too small to change that has no cost.
        """
        price = (await self._api.sessions.retrieve(self.session_id)).usage.list_cost
        cents, before = int(price.amount) if price else 0, self.link.handle.get("cents", 0)
        await observer.report(
            Used(usage=replace(usage, cost=(cents - before) / 100 if cents > before else None))
        )
        await self.link.save(cents=max(cents, before))
