"""Transcription of audio input, recorded in the ledger like any other model call."""

import asyncio
import importlib
from hashlib import sha256

from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.plan import Plan
from amos_tui.agent.caller import Caller
from amos_tui.agent.stream import ReplyStream
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.live import Activity
from amos_tui.schema.models import WireRequest
from amos_tui.store.codec import encode

PURPOSE = "transcription"
BYTES_PER_TOKEN = 400  # a generous guess for compressed speech, which only the caps read


async def transcribed(host: Host, caller: Caller, plan: Plan, name: str, audio: bytes) -> str:
    target, sink = plan.transcriber, ReplyStream()
    assert target
    host.session.channel.publish(Activity(label=f"sending {name} to {target.connector} for transcription"))
    provider = await asyncio.to_thread(importlib.import_module, "amos_tui.providers.transcription")
    key = await asyncio.to_thread(host.connectors.key, target.connector)
    headers = host.connectors.headers(target.connector)
    # The request is a form that holds the audio, so what is stored only describes it.
    described = encode({"name": name, "bytes": len(audio), "sha256": sha256(audio).hexdigest()})
    opening = b'{"model":%s,"file":[' % encode(target.model)
    wire = WireRequest(path="/audio/transcriptions", opening=opening, parts=[described])
    intent = RequestSent(target=target, purpose=PURPOSE, estimated_input_tokens=len(audio) // BYTES_PER_TOKEN)
    reply = await caller.send(
        host.session, intent, wire, sink, lambda: provider.transcribe(target, key, headers, name, audio, sink)
    )
    if not reply.message.text.strip():
        raise UsageError(f"No speech was heard in {name}.")
    return reply.message.text
