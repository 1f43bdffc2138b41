"""What a worker's command can ask the screen to open. It imports no screen until one is opened."""

from typing import TYPE_CHECKING

from amos_tui.commands.intents import AddonIntent
from amos_tui.schema.values import Json

if TYPE_CHECKING:
    from amos_tui.addons.workers.plan import Plan
    from amos_tui.ui.host import SessionHost


class OpenWorker(AddonIntent):
    """Opens a worker's consent screen, if needed, and then its form."""

    plan: "Plan"
    always_show: bool = False  # show the consent screen, even if the user has agreed before

    async def carry_out(self, host: "SessionHost") -> None:
        from amos_tui.addons.workers.views.worker import open_view

        await open_view(host, self.plan, always_show=self.always_show)


class OpenReceipts(AddonIntent):
    """Opens the receipts screen."""

    receipts: list[Json]

    async def carry_out(self, host: "SessionHost") -> None:
        from amos_tui.addons.workers.views.receipts import open_view

        await open_view(host, self.receipts)
