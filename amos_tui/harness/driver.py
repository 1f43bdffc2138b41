"""The interface that every driver implements, and the values that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Literal, Protocol

from msgspec import field

from amos_tui.harness.events import Ending, Report, ToolUse
from amos_tui.schema.errors import AmosError
from amos_tui.schema.messages import Image
from amos_tui.schema.models import Api, Target
from amos_tui.schema.values import Json, Value

Capability = Literal[
    "approvals", "plan_mode", "restore", "detach", "files", "images", "model_per_run", "schema", "steering"
]
Support = Literal["native", "emulated", "unsupported"]
RemoteState = Literal["ready", "running", "waiting", "unknown", "terminal"]

# Each completes "It cannot …".
CAPABILITIES: dict[Capability, str] = {
    "approvals": "ask before it runs a tool",
    "plan_mode": "be held to reading only",
    "restore": "take up a conversation after a restart",
    "detach": "work on while AMOS is away",
    "files": "upload and download files",
    "images": "take images",
    "model_per_run": "change its model or effort for one run",
    "schema": "answer to a JSON Schema given for one run",
    "steering": "take a message during a turn",
}


class HarnessError(AmosError):
    """The harness turned something down, or could not be started."""


class HarnessLostError(HarnessError):
    """The harness died or became unreachable, so what it had done by then is unknown."""


def lacks(name: str, capability: Capability) -> str:
    """The message that says that a runtime does not support a capability."""
    return f"The runtime {name} cannot {CAPABILITIES[capability]}."


class Link:
    """What a driver needs to find its conversation again. It outlives the process, so it holds no key."""

    def __init__(self, handle: Json, store: Callable[[Json], Awaitable[None]]) -> None:
        self.handle, self._store = handle, store

    async def save(self, **changes: object) -> None:
        """Merge `changes` into the handle and store it.

        None removes a key. While `turn` is set, work may be going on unobserved.
        """
        self.handle = {key: kept for key, kept in (self.handle | changes).items() if kept is not None}
        await self._store(self.handle)


class Setup(Value):
    """The settings and credentials that a driver is created with."""

    name: str
    workspace: Path
    link: Link
    environment: Mapping[str, str]  # all that a child process may see
    target: Target | None = None  # None: the harness signs in by itself
    key: str | None = None
    headers: tuple[tuple[str, str], ...] = ()  # the connector's
    model: str | None = None
    effort: str | None = None
    command: tuple[str, ...] = ()
    network: bool = False
    environment_id: str | None = None

    def __repr__(self) -> str:
        """Show only the name, so that the key and the environment stay hidden."""
        return f"Setup({self.name!r})"


class Turn(Value):
    """One prompt for the harness, with the options that apply to it."""

    text: str
    images: tuple[Image, ...] = ()
    read_only: bool = False
    model: str | None = None
    effort: str | None = None


class RemoteFile(Value):
    """An output file in a hosted sandbox."""

    id: str
    path: str
    size: int


class Observer(Protocol):
    """Receives a driver's reports and permission requests during a turn."""

    async def report(self, report: Report) -> None: ...

    async def permit(self, use: ToolUse) -> str | None:
        """Ask whether a tool call may run. Returns None if so, or else the reason, for the model."""


class Driver(ABC):
    """One conversation with one harness. Expected failures are HarnessErrors."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.link = setup, setup.link

    async def open(self, turn: Turn | None) -> None:  # noqa: B027
        """Start the harness and its conversation, if need be.

        It is called before each turn or upload, and sends no input.
        """

    @abstractmethod
    async def run(self, turn: Turn, observer: Observer) -> Ending: ...

    @abstractmethod
    async def stop(self) -> bool:
        """Ask for the turn to end, so that `run` returns. False if it is too early to ask."""

    async def close(self) -> None:  # noqa: B027
        """Release processes and connections. It deletes nothing."""

    async def delete(self) -> bool:
        """Remove what this conversation owns. False if the harness offers no way to."""
        return False

    async def state(self) -> RemoteState:
        """What the remote side is doing. Only for the `detach` capability."""
        return "ready"

    async def follow(self, observer: Observer) -> Ending:
        """Report the unfinished turn from its start to its end. Only for the `detach` capability."""
        raise HarnessError(lacks(self.setup.name, "detach"))

    async def upload(self, name: str, data: bytes) -> str:
        """Upload a file, and return the path at which the agent finds it. Only for the `files` capability."""
        raise HarnessError(lacks(self.setup.name, "files"))

    async def files(self) -> list[RemoteFile]:
        """This conversation's output files, oldest first. Only for the `files` capability."""
        raise HarnessError(lacks(self.setup.name, "files"))

    async def download(self, file: RemoteFile) -> bytes:
        raise HarnessError(lacks(self.setup.name, "files"))


class Definition(Value):
    """A kind of runtime. `create` runs off the event loop, so it may import an SDK."""

    name: str
    summary: str
    create: Callable[[Setup], Driver]
    capabilities: Mapping[Capability, Support] = field(default_factory=dict)  # the rest are unsupported
    vendor: str = ""  # whose connector it uses by default; empty if it takes no connector
    api: Api | None = None  # what that connector must speak
    signs_in: bool = False  # without a connector, it uses its own login
    variables: tuple[str, ...] = ()  # our environment variables that its process needs
    package: str = ""  # the module that it needs, which the extra called `name` installs
