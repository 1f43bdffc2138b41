#!/usr/bin/env python
"""The floor of a turn: the SDK and nothing else. It stores nothing, and draws only an answer's last word.

Race it as AMOS_BIN. It cannot resume, so the race reports that step as failed.
"""

import asyncio
import gc
import json
import os
import sys
import tty

import openai

ENTER, BACKSPACE, QUIT = "\r", "\x7f", "\x11"


async def answer(client, messages):
    body = b'{"stream":true,"tools":[{}],"messages":[%b]}' % b",".join(messages)
    chunks = await client.post(
        "/chat/completions", cast_to=object, content=body, stream=True, stream_cls=openai.AsyncStream[object]
    )
    return "".join([chunk["choices"][0]["delta"].get("content", "") async for chunk in chunks])


async def main():
    client = openai.AsyncOpenAI(api_key="none", base_url=sys.argv[sys.argv.index("--base-url") + 1])
    messages, line = [], ""
    tty.setraw(0)
    gc.freeze()
    while QUIT not in (keys := os.read(0, 1000).decode()):
        for key in keys:
            if key != ENTER:
                line = line[:-1] if key == BACKSPACE else line + key
            elif line:
                messages.append(json.dumps({"role": "user", "content": line}).encode())
                text, line = await answer(client, messages), ""
                os.write(1, f"\x1b[H\x1b[2J{text.split()[-1]}\r\n".encode())
                messages.append(json.dumps({"role": "assistant", "content": text}).encode())
        os.write(1, f"\r\x1b[K{line}".encode())


if __name__ == "__main__":
    asyncio.run(main())
