"""The requests that an editor can make, and the sessions that it has open."""

import asyncio
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.connection import StreamDirection, StreamEvent
from msgspec.structs import replace

from amos_tui import __version__
from amos_tui.acp.failures import INVALID_PARAMS, NOT_FOUND, explained
from amos_tui.acp.prompts import Block
from amos_tui.acp.session import EditorSession
from amos_tui.project.worktrees.making import project_top, worktrees_of
from amos_tui.schema.launch import Launch
from amos_tui.session.finding import is_stored
from amos_tui.session.queries import search_sessions
from amos_tui.tools.workspace import Workspace
from amos_tui.workbench.shared import Shared

MOST_LISTED = 200
_WHOLE_ID = re.compile(r"[0-9a-f]{12}")
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
    ),
)


class AmosAgent:
    """The agent's side of the protocol. The SDK finds each method by its name, and refuses the others."""

    _client: Client

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._sessions: dict[str, EditorSession] = {}
        self._opening = asyncio.Lock()
        self._has_forms = False

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    def observe(self, event: StreamEvent) -> None:
        """Start a new session's updates once the editor has been sent its id. It would drop earlier ones."""
        result = event.message.get("result") if event.direction is StreamDirection.OUTGOING else None
        if isinstance(result, dict) and (session := self._sessions.get(result.get("sessionId", ""))):
            session.editor.start(session.id)

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        asking = client_capabilities.elicitation if client_capabilities else None
        self._has_forms = asking is not None and asking.form is not None
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            agent_info=schema.Implementation(name="amos", title="AMOS", version=__version__),
            auth_methods=[],
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        async with self._opening:
            session = await explained(self._open(cwd, None, mcp_servers))
        session.updates.introduce()
        return schema.NewSessionResponse(session_id=session.id, modes=session.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        if not session_id:
            raise RequestError(INVALID_PARAMS, "The session's id is empty.")
        async with self._opening:
            session = self._sessions.get(session_id) or await explained(
                self._open(cwd, session_id, mcp_servers)
            )
        await explained(session.replay(), session.bench.secrets.mask)
        return schema.LoadSessionResponse(modes=session.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        return schema.ListSessionsResponse(sessions=await explained(self._stored(cwd)))

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._find(session_id)
        async with self._opening:
            self._sessions.pop(session_id, None)
            await explained(session.close(), session.bench.secrets.mask)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        self._find(session_id).set_mode(mode_id)

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        session = self._find(session_id)
        stop_reason = await session.prompt(prompt)
        if session.has_ended and session_id in self._sessions:
            await self.close_session(session_id)
        return schema.PromptResponse(stop_reason=stop_reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def close_all(self) -> None:
        sessions, self._sessions = self._sessions.values(), {}
        await asyncio.gather(*(session.close() for session in sessions))

    async def _open(self, cwd: str, stored: str | None, mcp_servers: list[Any] | None) -> EditorSession:
        launch = replace(self._launch, workspace=_folder(cwd))
        unused = stored if stored and await self._is_unused(stored) else None
        if stored and not unused:  # it works where it began, in a worktree or not
            launch = replace(launch, session=stored, worktree=None)
        session = EditorSession(launch, self._client, has_forms=self._has_forms)
        await session.open(unused)
        self._sessions[session.id] = session
        if mcp_servers:
            names = ", ".join(server.name for server in mcp_servers)
            session.updates.notice(f"The editor's MCP servers are not used: {names}. /mcp shows AMOS's own.")
        return session

    async def _is_unused(self, session_id: str) -> bool:
        """Whether this can be the id of a thread in which nothing happened, and which was therefore never stored.

        Editors make such threads freely, so storing them would hide the real latest session from `amos -c`.
        A launch's pins are stored at once.
        """
        if self._launch.pins or not _WHOLE_ID.fullmatch(session_id):
            return False
        async with Shared(self._launch) as shared:
            return not await is_stored(shared.store, session_id)

    async def _stored(self, cwd: str | None) -> list[schema.SessionInfo]:
        """The sessions of a folder. Under `--worktree`, those of its counterpart there."""
        folder = _folder(cwd) if cwd else None
        if folder and self._launch.worktree:
            tree = (await worktrees_of(project_top(folder))).get(self._launch.worktree)
            if not tree:
                return []
            folder = tree.top / Workspace(folder).project.relative_to(tree.project)
        async with Shared(self._launch) as shared:
            found = await search_sessions(shared.store, "", str(folder) if folder else None, MOST_LISTED)
        return [
            schema.SessionInfo(
                session_id=info.id,
                cwd=cwd or info.workspace,
                title=shared.secrets.mask(info.title) or None,
                updated_at=datetime.fromtimestamp(info.updated, UTC).isoformat(),
            )
            for info, _ in found
        ]

    def _find(self, session_id: str) -> EditorSession:
        if session_id not in self._sessions:
            raise RequestError(NOT_FOUND, f"The session {session_id} is not open. Load it, or start another.")
        return self._sessions[session_id]


def _folder(cwd: str) -> Path:
    if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
        raise RequestError(INVALID_PARAMS, f"{cwd} is not the absolute path of a folder.")
    return Path(cwd).resolve()
