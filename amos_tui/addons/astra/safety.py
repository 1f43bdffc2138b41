"""OpenAI's safety alerts."""

import openai

from amos_tui.providers.openai_sdk import OpenAITransport, explained
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.models import Target
from amos_tui.schema.values import Json

ANSWER_SECONDS = 30


async def fetch_alert(transport: OpenAITransport, target: Target, alert_id: str) -> Json:
    with explained(target):
        try:
            alert = await transport.client.safety.alerts.retrieve(
                alert_id, extra_headers=transport.headers, timeout=ANSWER_SECONDS
            )
        except openai.NotFoundError:
            raise ProviderError(
                f"The project of this key has no alert {alert_id}. Check the id.", "request"
            ) from None
        except openai.PermissionDeniedError:
            text = f"The key of {target.connector} may not read safety alerts. Give it that permission in its project."
            raise ProviderError(text, "auth") from None
    if not isinstance(alert, openai.BaseModel):
        raise ProviderError(f"{target.connector} answered with something other than an alert.", "request")
    return alert.to_dict(warnings=False)
