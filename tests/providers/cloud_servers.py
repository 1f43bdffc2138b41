"""Azure, Bedrock and Vertex AI on loopback: their paths, their signatures and their streams."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.model_server import Handler

AWS = {
    "AWS_ACCESS_KEY_ID": "made-up-id",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_REGION": "eu-west-1",
}
PATHS = {"azure": "", "bedrock": "", "claude-vertex": "/v1/projects/shop/locations/europe-west1"}


class Azure(Handler):
    def api_here(self):
        paths = {r"/openai/v1/responses": "responses", r"/openai/deployments/\w+/chat/completions": "chat"}
        return next(
            (api for path, api in paths.items() if re.fullmatch(rf"{path}\?api-version=[\w-]+", self.path)),
            None,
        )


class Vertex(Handler):
    PATH = rf"{PATHS['claude-vertex']}/publishers/anthropic/models/([^/:]+):streamRawPredict"

    def api_here(self):
        return re.fullmatch(self.PATH, self.path) and "messages"

    def parsed(self, body):
        return {"model": unquote(re.fullmatch(self.PATH, self.path)[1]), "stream": True} | json.loads(body)


class Bedrock(Vertex):
    PATH = r"/model/([^/]+)/invoke-with-response-stream"

    def stream(self, events, say, api):
        frames = [
            frame("event", "chunk", {"bytes": base64.b64encode(json.dumps(e).encode()).decode()})
            for e in events
        ]
        if say.stream_error:
            frames[-2:] = [
                frame("exception", "throttlingException", {"message": "Too many tokens, please wait."})
            ]
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.amazon.eventstream")
        self.send_header("Content-Length", str(sum(map(len, frames))))
        self.end_headers()
        self.wfile.write(b"".join(frames))

    def fail(self, status, message, headers=None, more=None):
        self.send_json(status, {"message": message}, headers)


def frame(kind, name, payload):
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    head = b"".join(
        struct.pack("B", len(key)) + key.encode() + struct.pack(">BH", 7, len(text)) + text.encode()
        for key, text in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(body), len(head))
    whole = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + body
    return whole + struct.pack(">I", zlib.crc32(whole))


def check_claude_on_a_cloud(request):
    sent = json.loads(request.body)
    assert sent["anthropic_version"] and not {"model", "cache_control"} & sent.keys(), (
        "Extra inputs are not permitted"
    )
    assert "x-api-key" not in request.headers


def check_bedrock(request):
    check_claude_on_a_cloud(request)
    given = request.headers["authorization"]
    if not given.startswith("Bearer "):
        names = re.search(r"SignedHeaders=([^,]+)", given)[1].split(";")
        url, headers = (
            f"http://{request.headers['host']}{request.path}",
            {n: request.headers[n] for n in names},
        )
        signed = AWSRequest("POST", url, headers, request.body)
        signed.context["timestamp"] = request.headers["x-amz-date"]
        auth = SigV4Auth(Credentials(*list(AWS.values())[:2]), "bedrock", AWS["AWS_REGION"])
        signature = auth.signature(auth.string_to_sign(signed, auth.canonical_request(signed)), signed)
        assert given.endswith(signature), "The request signature we calculated does not match"


HANDLERS = {"azure": Azure, "bedrock": Bedrock, "claude-vertex": Vertex}
