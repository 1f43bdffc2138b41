"""AgentMug's own samples and schemas. Set AMOS_TEST_AGENTMUG to a folder that holds them."""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from amos_tui.addons.workers.format.file import parse
from amos_tui.addons.workers.versions import with_learning
from amos_tui.schema.discovery import shipped
from tests.support.model_server import Say, call
from tests.workers.making import INVOICES, citing, command, definition, results, with_capsule

FOLDER = Path(os.environ.get("AMOS_TEST_AGENTMUG", ""))
pytestmark = pytest.mark.skipif(not FOLDER.name, reason="AMOS_TEST_AGENTMUG is not set")


@pytest.fixture
def sample(amos):
    return lambda name, *more: amos(
        "agent", "run", str(FOLDER / name), *amos.endpoint, "--input", "Go.", *more
    )


def validate(worker):
    schemas = [json.loads((FOLDER / f"agent.{version}.json").read_text()) for version in ("v1", "v2")]
    registry = Registry().with_resources(
        (schema["$id"], Resource.from_contents(schema)) for schema in schemas
    )
    Draft202012Validator({"$ref": worker["$schema"]}, registry=registry).validate(worker)
    return schemas[0]


def test_hello_runs_unchanged(sample, server):
    assert sample("hello.agent").stdout == "Done.\n" and "You are Hello Agent" in server.requests[0].text


def test_the_researcher_runs_unchanged(sample, server, home):
    (home / "config.toml").write_text('[web]\nallow_private = ["127.0.0.1"]\n')
    server.routes["/v1/rates"] = lambda handler, body: (200, {"EUR": 0.9})
    server.say(call("web__dot__fetch_json", url=f"{server.url}/rates"))
    assert sample("researcher.agent", "--mode", "auto").returncode == 0
    assert results(server)[0]["body"] == '{"EUR": 0.9}'


def test_the_client_brief_runs_unchanged_and_only_on_its_source(sample, server, work):
    assert (sample("client-brief.agent").returncode, server.requests) == (2, [])
    (work / "plan.csv").write_text(INVOICES)
    server.say(
        lambda request: Say(citing(request), calls=[("email.send", {})]), "It was not sent.", "[cite:none]"
    )
    done = sample("client-brief.agent", "--source", "project_workbook=plan.csv")
    assert (done.returncode, done.stdout) == (
        1,
        "It is due [cite:e1].\n\nIt was not sent.\n\nSources:\n- plan.csv: [e1] sheet plan A2:C3\n",
    )
    assert sample("client-brief.agent", "--source", "project_workbook=plan.csv").returncode == 1


async def test_what_we_write_fits_their_schemas_and_their_example_opens(bench, work):
    await command(bench, "/agent save mine")
    await command(bench, "/agent new starter")
    for path in (work / "mine.agent", work / "starter.agent", *shipped("data", "workers").iterdir()):
        schema = validate(json.loads(path.read_text()))
    skill = {"skill": {"name": "a", "trigger": "b", "recipe": "c"}}
    for text in ((FOLDER / "client-brief.agent").read_text(), json.dumps(definition(**with_capsule()))):
        validate(json.loads(with_learning(parse(text), skill)))
    assert parse(json.dumps(schema["examples"][0])).title
