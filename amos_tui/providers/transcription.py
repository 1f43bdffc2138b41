"""Speech to text, through OpenAI's transcription API."""

import openai

from amos_tui.providers.failures import rejected, unreachable
from amos_tui.providers.openai_sdk import OpenAITransport
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.messages import Message
from amos_tui.schema.models import Reply, Target, Usage
from amos_tui.schema.ports import StreamSink


async def transcribe(
    target: Target, key: str | None, headers: dict[str, str], name: str, audio: bytes, sink: StreamSink
) -> Reply:
    """Transcribe audio, without retrying. The API tells the format from the extension of `name`."""
    transport = OpenAITransport(target, key, headers)
    try:
        heard = await transport.client.audio.transcriptions.create(
            model=target.model, file=(name, audio), extra_headers=transport.headers
        )
    except openai.APIStatusError as error:
        raise rejected(target, error.status_code, error.body, error.response.headers) from None
    except openai.APIConnectionError as error:
        raise unreachable(target, error) from None
    finally:
        await transport.close()
    if not isinstance(getattr(heard, "text", None), str):
        raise ProviderError(f"{target.base_url} answered with no transcript.", "request")
    if heard.usage and heard.usage.type == "tokens":  # some models count seconds instead
        sink.usage = Usage(input=heard.usage.input_tokens, output=heard.usage.output_tokens)
    return Reply(message=Message(role="assistant", text=heard.text))
