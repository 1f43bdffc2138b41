"""Claude on Amazon Bedrock and on Google Vertex AI, through the Anthropic SDK's clients for them."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import anthropic

from amos_tui.providers.anthropic_sdk import AnthropicTransport
from amos_tui.providers.failures import malformed
from amos_tui.providers.transport import key_header
from amos_tui.schema.errors import ConfigError, ProviderError
from amos_tui.schema.jsontext import from_json
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.values import Json


class _CloudTransport(AnthropicTransport):
    def _key_headers(self) -> dict[str, str]:
        return key_header(self.key)

    def _content(self, wire: WireRequest) -> Json:
        return {"body": from_json(wire.body)}  # the client moves the model's name from there into the address


class VertexTransport(_CloudTransport):
    """Its address names the project and the location, and its key is an OAuth token."""

    def _connect(self, base_url: str, **options: Any) -> Any:
        if not (place := re.fullmatch(r"(.*)/projects/([^/]+)/locations/([^/]+)(/.*)?", base_url)):
            raise ConfigError("An address on Vertex AI ends in /v1/projects/PROJECT/locations/LOCATION.")
        return anthropic.AsyncAnthropicVertex(
            base_url=place[1],
            project_id=place[2],
            region=place[3],
            access_token=self.key or "none",
            **options,
        )


class BedrockTransport(_CloudTransport):
    """It sends a Bedrock API key, or else signs with the credentials that AWS's own tools would use."""

    def _connect(self, base_url: str, **options: Any) -> Any:
        if not find_spec("boto3"):
            raise ConfigError("Bedrock needs the bedrock extra: install amos-tui[bedrock].")
        from botocore.exceptions import BotoCoreError

        region = re.search(r"\.([a-z]{2}(?:-[a-z]+)+-\d+)\.", base_url)
        try:
            return anthropic.AsyncAnthropicBedrock(
                base_url=base_url, aws_region=region and region[1], **options
            )
        except ValueError:
            raise ConfigError("The address of this connector names no AWS region. Set AWS_REGION.") from None
        except BotoCoreError as error:
            raise ConfigError(f"The settings of AWS cannot be used: {error}") from None

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        from botocore.eventstream import ParserError
        from botocore.exceptions import BotoCoreError, ClientError

        self.client.api_key = self.key  # never the variable's, which the SDK would send to any address
        try:
            await super()._send(wire, target, on_event)
        except ParserError as error:
            raise malformed(target) from error
        except (BotoCoreError, ClientError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "credentials" not in str(error):
                raise
            advice = "Run `aws sso login`, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK."
            text = f"The request cannot be signed for AWS: {str(error).rstrip('.')}. {advice}"
            raise ProviderError(text, "auth", billable=False) from None
