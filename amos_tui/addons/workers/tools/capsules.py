"""`capability.execute`: runs a trusted capsule in the sandbox."""

import json

from pydantic import Field

from amos_tui.addons.workers import trust
from amos_tui.addons.workers.format.member import units
from amos_tui.addons.workers.format.schemas import capsule_problem
from amos_tui.addons.workers.format.shape import RUN_CAPSULE
from amos_tui.addons.workers.tools import sandbox
from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Arguments


class Execute(Arguments):
    name: str
    payload: Json = Field({})


@private(RUN_CAPSULE, "Run the code of one of your verified skills on a payload.", Execute)
async def execute(given: Execute, worker_context: WorkerToolContext) -> Json:
    capsules = {
        capsule.name.strip().casefold(): capsule
        for capsule in worker_context.worker.definition.capability_capsules
    }
    if not (capsule := capsules.get(given.name.strip().casefold())):
        return {"error": f"There is no capability {given.name}. There are: {', '.join(capsules) or 'none'}."}
    name, code = capsule.name.strip(), capsule.artifact
    try:
        if why := (
            await trust.quarantined(
                worker_context.host.session.store, worker_context.worker, worker_context.host.trusted_digests
            )
        ).get(name):
            raise ToolError(f"it is quarantined, as {why}. Nothing else may stand in for it.")
        _check("the payload", given.payload, code.contract.input_schema)
        output = await sandbox.run_sandboxed(code.source, given.payload)
        _check("its result", output, code.contract.output_schema)
    except ToolError as error:
        return {"error": f"The capability {name} gave nothing: {error}"}
    return {"capability": name, "artifactDigest": code.digest, "sandbox": sandbox.NAME, "output": output}


def _check(what: str, given: object, schema: Json) -> None:
    if units(json.dumps(given, ensure_ascii=False, separators=(",", ":"))) > sandbox.MOST_CHARACTERS:
        raise ToolError(f"{what} is over {sandbox.MOST_CHARACTERS:,} characters.")
    if problem := capsule_problem(given, schema):
        raise ToolError(f"{what} does not fit {json.dumps(schema)}: {problem}.")
