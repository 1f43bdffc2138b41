"""`code.execute`: runs the model's Python in the sandbox of capsules, so it needs no approval."""

from pydantic import Field

from amos_tui.addons.workers.tools import sandbox
from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Arguments

RUN_CODE = "code.execute"
MOST_SECONDS = 120
_PRINTED = sandbox.MOST_CHARACTERS // 3  # of each stream
_SCRIPT = f"""
import io, linecache, sys, traceback
class Stream(io.TextIOBase):
    text = ""
    def write(self, more):
        self.text += more[: {_PRINTED} + 1 - len(self.text)]
        return len(more)
def run(code):
    sys.stdout, sys.stderr = out, err = Stream(), Stream()
    sys.stdin, result = io.StringIO(), {{}}
    linecache.cache["code"] = (0, None, code.splitlines(True), "code")
    module = sys.modules["__main__"] = type(sys)("__main__")
    try:
        exec(compile(code, "code", "exec"), vars(module))
    except BaseException as error:
        if not (isinstance(error, SystemExit) and error.code in (None, 0)):
            lines = traceback.format_exception(type(error), error, error.__traceback__.tb_next)
            result["error"] = "".join(lines)[-4000:]
    cut = max(len(out.text), len(err.text)) > {_PRINTED}
    return {{"stdout": out.text[:{_PRINTED}], "stderr": err.text[:{_PRINTED}], "truncated": cut, **result}}
"""


class Code(Arguments):
    code: str = Field(min_length=1)
    timeoutMs: int = Field(30_000, gt=0)


@private(
    RUN_CODE,
    "Run Python, and get what it prints. It has only the standard library: no network, no files, and nothing from "
    "an earlier call. Put its data in the code.",
    Code,
)
async def execute(given: Code, worker_context: WorkerToolContext) -> Json:
    try:
        result = await sandbox.run_sandboxed(_SCRIPT, given.code, min(given.timeoutMs / 1000, MOST_SECONDS))
    except ToolError as error:
        return {"error": f"The code gave nothing: {error}"}
    return result if isinstance(result, dict) else {"error": "The code gave nothing."}
