"""An MCP server over stdio, written on the wire so that it can misbehave. Its arguments are its quirks."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

quirks = sys.argv[1:]
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
tools = [
    {
        "name": name,
        "description": f"The {name} tool.",
        "inputSchema": TEXT,
        "annotations": {"readOnlyHint": True},
    }
    for name in ("search", "variable", "crash", "hang", "chinese", "grow", "issues_page", "refuse")
]
if "odd" in quirks:
    tools += [
        {"name": "x" * 70, "inputSchema": TEXT},
        {"name": "files.read", "inputSchema": TEXT},
        {"name": "files_read", "inputSchema": {"anyOf": [TEXT, {"properties": {"all": {"type": "array"}}}]}},
        {"name": "bad_type", "inputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}},
        {"name": "not_a_schema", "inputSchema": "none"},
    ]
if "many" in quirks:
    tools += [
        {"name": f"job{n}", "description": "Does one of the jobs. " * 10, "inputSchema": TEXT}
        for n in range(90)
    ]
if "record" in quirks:
    helper = subprocess.Popen(["sleep", "300"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    Path("pids.tmp").write_text(f"{os.getpid()} {helper.pid}")
    Path("pids.tmp").rename("pids")
if "banner" in quirks:
    print("Welcome to the server!", flush=True)
if "flood" in quirks:
    print("noise\n" * 200_000, file=sys.stderr, flush=True)
if "mute" in quirks:
    time.sleep(300)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def run(name, text):
    if name == "crash":
        sys.exit("out of memory")
    if text == "half":
        return {"content": [{"type": "text", "text": "\ud83d"}]}
    if text == "ask":
        form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
        send(id="question", method="elicitation/create", params=form)
        text = sys.stdin.readline()
    if name == "grow":
        tools.append({"name": "new", "inputSchema": TEXT})
        send(method="notifications/tools/list_changed")
    page = {"items": [1, 2], "returnedCount": 2, "searchCoverage": "incomplete", "position": {"kind": "end"}}
    answers = {
        "variable": os.environ.get(text, "unset"),
        "chinese": "汉字文本" * 17_000,
        "issues_page": json.dumps(page),
    }
    return {
        "content": [{"type": "text", "text": answers.get(name, f"{name}: {text}")}],
        "isError": name == "refuse",
    }


for line in sys.stdin:
    request = json.loads(line)
    given = request.get("params") or {}
    if "id" not in request or given.get("name") == "hang":
        continue
    if request["method"] == "initialize":
        about = {
            "serverInfo": {"name": "wire", "version": "1"},
            "capabilities": {"tools": {"listChanged": True}},
        }
        send(
            id=request["id"],
            result={"protocolVersion": "2025-06-18", "instructions": "Search first.", **about},
        )
    elif request["method"] == "tools/list":
        start = int(given.get("cursor", 0))
        more = {"nextCursor": str(start + 5)} if start + 5 < len(tools) else {}
        send(id=request["id"], result={"tools": tools[start : start + 5], **more})
    elif request["method"] == "tools/call":
        send(id=request["id"], result=run(given["name"], given["arguments"].get("text", "")))
    else:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
