"""The base of the two hosted drivers, whose turns go on without AMOS and can be followed again."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Awaitable, Iterator
from typing import Any

import httpx2

from amos_tui.harness.driver import Driver, HarnessError, HarnessLostError, Observer, Setup, Turn
from amos_tui.harness.events import Ending
from amos_tui.providers.failures import address
from amos_tui.schema.live import Activity
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

MAX_RECONNECTS = 5
FIRST_BACKOFF_SECONDS = 0.5
STEADY_SECONDS = 30  # a stream that lasted this long was no failed attempt
NEVER_ARRIVED = Ending(
    status="failed", reason="The prompt never reached the service, and was not sent again."
)


class GoneError(HarnessError):
    """The service does not know that resource."""


class HostedDriver(Driver):
    """A driver for a hosted service. It sends each prompt once, and reconnects if the stream drops."""

    SDK: Any  # the module, for its errors

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert setup.target
        self.target = setup.target
        self._sending = False

    @property
    def session_id(self) -> str:
        return str(self.link.handle["id"])

    async def run(self, turn: Turn, observer: Observer) -> Ending:
        self._sending = True
        try:
            with self.talking():
                mark: Json = {"after": await self.latest()}
            await self.link.save(turn=mark)
            try:
                with self.talking():
                    await self.send(turn)
            except HarnessError as error:
                if not isinstance(error, HarnessLostError):
                    await self.link.save(turn=None)
                raise
            await self.link.save(turn=mark | {"sent": True})
        finally:
            self._sending = False
        return await self.follow(observer)

    async def follow(self, observer: Observer) -> Ending:
        failures, clock = 0, asyncio.get_running_loop().time
        while True:
            began = clock()
            try:
                with self.talking():
                    ending = await self.watch(self.link.handle["turn"], observer)
                if ending is None:
                    raise HarnessLostError(f"{address(self.target)} closed the stream before the turn ended.")
            except HarnessLostError:
                failures = 1 if clock() - began > STEADY_SECONDS else failures + 1
                if failures > MAX_RECONNECTS:
                    raise
                await observer.report(Activity(label="reconnecting"))
                await asyncio.sleep(FIRST_BACKOFF_SECONDS * 2 ** (failures - 1))
            else:
                await self.link.save(turn=None)
                return ending

    async def stop(self) -> bool:
        if self._sending:
            return False
        with self.talking():
            await self.interrupt()
        return True

    @abstractmethod
    async def latest(self) -> str:
        """The id that everything in the next turn comes after."""

    @abstractmethod
    async def send(self, turn: Turn) -> None:
        """Send the turn's prompt once, without retrying."""

    @abstractmethod
    async def watch(self, mark: Json, observer: Observer) -> Ending | None:
        """Subscribe, catch up from the history, then listen. None if the stream ends first."""

    @abstractmethod
    async def interrupt(self) -> None: ...

    async def remove(self, deleting: Awaitable[object]) -> None:
        """Await a delete request, ignoring "not found", so that a half-finished deletion can be repeated."""
        with contextlib.suppress(GoneError), self.talking():
            await deleting

    @contextlib.contextmanager
    def talking(self) -> Iterator[None]:
        """Turn the SDK's errors into HarnessErrors."""
        where = address(self.target)
        try:
            yield
        except self.SDK.APIStatusError as error:
            body, status = error.body, error.status_code
            body = body.get("error", body) if isinstance(body, dict) else body
            said = one_line(str(body.get("message", body) if isinstance(body, dict) else body), 500)
            text = f"{where} answered {status}: {said.rstrip('.')}."
            if status == 404:
                raise GoneError(
                    f"{text} If the conversation has expired, /runtime new starts another."
                ) from None
            if status in (401, 403):
                text += f" Check the key of the connector {self.target.connector}."
            raise (HarnessError if 400 <= status < 500 else HarnessLostError)(text) from None
        except (self.SDK.APIError, httpx2.RequestError) as error:
            raise HarnessLostError(f"Cannot reach {where}: {one_line(str(error)).rstrip('.')}.") from None
