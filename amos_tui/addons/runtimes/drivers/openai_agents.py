"""The driver for OpenAI's Agents API. OpenAI hosts both the loop and the sandbox."""

from base64 import b64encode
from typing import Any, cast

import openai
from openai.types.beta.agents.sessions import Turn as RemoteTurn

from amos_tui.addons.runtimes.drivers.hosted import NEVER_ARRIVED, HostedDriver
from amos_tui.addons.runtimes.drivers.openai_events import read_event, read_item, read_turn, session_ended
from amos_tui.harness.driver import HarnessError, Observer, RemoteFile, RemoteState, Setup, Turn
from amos_tui.harness.events import Ending, Gauged
from amos_tui.providers.openai_sdk import OpenAITransport
from amos_tui.schema.values import Json

INSTRUCTIONS = "The user can download only the files that you save in /workspace/outputs."
PAGE = 100
_STATES: dict[str, RemoteState] = {"idle": "ready", "in_progress": "running", "requires_action": "waiting"}


class OpenAIAgentsDriver(HostedDriver):
    """Holds one session of the Agents API."""

    SDK = openai

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        transport = OpenAITransport(self.target, setup.key, dict(setup.headers))
        self._client = transport.client.with_options(default_headers=cast(Any, transport.headers))
        self._sessions = self._client.beta.agents.sessions

    async def open(self, turn: Turn | None) -> None:
        setup = self.setup
        model, effort = (turn.model, turn.effort) if turn else (setup.model, setup.effort)
        agent: Any = {"model": model or self.target.model, "reasoning": {"effort": effort}}
        with self.talking():
            if "id" not in self.link.handle:
                place: Any = {"network": {"access": "enabled" if setup.network else "disabled"}}
                place = {"environment_id": setup.environment_id} if setup.environment_id else place
                session = await self._sessions.create(
                    agent=agent | {"instructions": INSTRUCTIONS},
                    environment=place | {"type": "openai_hosted"},
                )
                await self.link.save(
                    id=session.id, environment=cast(Any, session.environment).id, agent=agent
                )
            elif turn and agent != self.link.handle["agent"]:
                await self._sessions.update(self.session_id, agent=agent)
                await self.link.save(agent=agent)

    async def latest(self) -> str:
        turn = await self._newest_turn()
        return turn.id if turn else ""

    async def send(self, turn: Turn) -> None:
        content: list[Any] = [
            {"type": "input_image", "image_url": f"data:{i.media_type};base64,{i.data}"} for i in turn.images
        ]
        content.append({"type": "input_text", "text": turn.text})
        await self._sessions.events.create(
            self.session_id,
            events=[{"type": "agent.session.input.message", "input": [{"role": "user", "content": content}]}],
        )

    async def interrupt(self) -> None:
        await self._sessions.events.create(self.session_id, events=[{"type": "agent.session.input.cancel"}])

    async def watch(self, mark: Json, observer: Observer) -> Ending | None:
        await observer.report(Gauged(model=self.link.handle["agent"]["model"]))
        async with await self._sessions.events.stream(self.session_id, include_obfuscation=False) as stream:
            session = await self._sessions.retrieve(self.session_id)
            turn, turn_id = await self._newest_turn(), None
            whole = set()  # the items from the history, whose deltas may still wait in the stream
            if turn and turn.id != mark["after"]:
                turn_id = turn.id
                items = self._sessions.turns.items.list(
                    turn.id, session_id=session.id, order="asc", limit=PAGE
                )
                async for item in items:
                    await read_item(item, observer)
                    if getattr(item, "status", None) == "completed":
                        whole.add(item.id)
                if ending := await read_turn(turn, observer):
                    return ending
            elif session.status == "idle" and not mark.get("sent"):
                return NEVER_ARRIVED
            if session.status in ("failed", "budget_reached"):
                return session_ended(session.error or session.status)
            async for event in stream:
                if event.type == "agent.session.turn.created" and not event.turn.subagent_id:
                    turn_id = turn_id or event.turn_id
                ours = getattr(event, "turn_id", None) in (None, turn_id)
                stale = event.type.endswith(".delta") and getattr(event, "item_id", None) in whole
                if ours and not stale and (ending := await read_event(event, observer)):
                    return ending
        return None

    async def state(self) -> RemoteState:
        with self.talking():
            return _STATES.get((await self._sessions.retrieve(self.session_id)).status, "terminal")

    async def upload(self, name: str, data: bytes) -> str:
        path, uploaded = f"/workspace/inputs/{name}", self.link.handle.get("uploads", [])
        if path in uploaded:  # the service would replace it silently
            raise HarnessError(f"{path} is there already. Upload it under another name.")
        with self.talking():
            await self._client.beta.agents.environments.files.create(
                self.link.handle["environment"], type="inline", path=path, data=b64encode(data).decode()
            )
        await self.link.save(uploads=[*uploaded, path])
        return path

    async def files(self) -> list[RemoteFile]:
        with self.talking():
            found = self._sessions.artifacts.list(self.session_id, order="asc", limit=PAGE)
            return [RemoteFile(id=file.id, path=file.path, size=file.size_bytes) async for file in found]

    async def download(self, file: RemoteFile) -> bytes:
        with self.talking():
            return (await self._sessions.artifacts.content(file.id, session_id=self.session_id)).content

    async def delete(self) -> bool:
        await self.remove(self._sessions.delete(self.session_id))
        return True

    async def close(self) -> None:
        await self._client.close()

    async def _newest_turn(self) -> RemoteTurn | None:
        async for turn in self._sessions.turns.list(self.session_id, order="desc"):
            if not turn.subagent_id:
                return turn
        return None
