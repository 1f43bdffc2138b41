"""A template without a value, and a model's answer as JSON."""

import json

import pytest

from amos_tui.schema.errors import ConfigError
from tests.support.model_server import call

SAVE = 'after = [{name = "save", tool = "write_file", args = {file_path = "out", content = \'%s\'}}]\n'
SKIPPED = 'tasks = [{name = "report", prompt = "p", when.key = "never"}]\n'
ASKS = 'tasks = [{name = "report", prompt = "p"}]\n'
SCHEMA = 'schema = {type = "object", required = ["title"], properties.title.type = "string"}'


async def test_a_skipped_tasks_template_fails_the_step_and_check_foresees_it(service, work):
    (work / "out").write_text("last week")
    result = await service.run(SKIPPED + SAVE % "{{result.report}}")
    assert result.status == "failed" and "report was skipped" in result.reason
    assert (work / "out").read_text() == "last week"
    assert 'if report is skipped. Add needs = ["report"]' in (await service("check r.toml")).note


@pytest.mark.parametrize(
    "guard", ['needs = ["report"]', 'when.key = "never"', 'when = {key = "result.report", test = "exists"}']
)
async def test_a_guarded_step_is_skipped_without_a_warning(service, work, guard):
    result = await service.run(SKIPPED + (SAVE % "{{result.report}}").replace("tool =", f"{guard}, tool ="))
    assert result.status == "done" and result.text.startswith("Nothing to do") and not (work / "out").exists()
    assert "Warning" not in (await service("check r.toml")).note


@pytest.mark.parametrize(
    "reply", ["No JSON.", '{"name": "x"}', '{"title": null}', '{"title": 1} or {"title": 2}']
)
async def test_a_part_that_the_answer_lacks_moves_no_file(service, server, work, reply):
    (work / "a").touch()
    server.say(reply)
    result = await service.run(
        ASKS + 'after = [{name = "mv", tool = "bash", args.command = "mv a {{result.report.title}}"}]'
    )
    assert result.status == "failed" and "{{result.report.title}} has no value" in result.reason
    assert (work / "a").exists() and "schema that requires it" in (await service("check r.toml")).note


@pytest.mark.parametrize(
    ("template", "hint"),
    [
        ("{{result.reprot}}", "result.report?"),
        ("{{results.report}}", "result.report?"),
        ("{{ report }}", "result.report?"),
        ("{{result.report[0]}}", "result.report?"),
        ("{{result.report | upper}}", "has no value"),
        ("{{map.item}}", "has no value"),
        ("{{date}}", "write {{{{date}}}}"),
    ],
)
async def test_a_template_that_can_never_be_filled_stops_the_routine_before_it_starts(
    service, server, template, hint
):
    with pytest.raises(ConfigError, match="Nothing ran") as caught:
        await service.run(ASKS + SAVE % template)
    assert hint in str(caught.value) and not server.requests
    assert f"after[0]: {template} has no value" in (await service("check r.toml")).note


async def test_a_fallback_doubled_braces_and_other_languages_templates_pass(service, work):
    others = "{{.Name}} {{range .}}{{end}} ${{ github.sha }} {{}}"
    await service.run(SKIPPED + SAVE % ('{{result.report or "none"}} {{{{name}}}} ' + others))
    assert (work / "out").read_text() == "none {{name}} " + others
    command = """echo {{{{a}}}} "{{param.no or 'b  c'}}" '{{.D}}'"""
    result = await service.run(
        f'tasks = [{{name = "a", tool = "bash", args.command = {json.dumps(command)}}}]'
    )
    assert result.text == "{{a}} b  c {{.D}}"


async def test_a_verifiers_unfilled_command_does_not_run(service, work):
    result = await service.run(SKIPPED + 'verify.command = "touch ran {{result.report}}"')
    assert "is uncertain" in result.reason and not (work / "ran").exists()


async def test_a_prompt_is_told_of_a_skipped_task_but_never_sent_without_a_part(service, server):
    result = await service.run(
        """tasks = [{name = "a", prompt = "p", when.key = "never"}, {name = "b", prompt = "Use {{result.a}}"},
                    {name = "c", prompt = "Use {{result.b.title}}"}]"""
    )
    (request,) = server.requests
    assert "Use (a was skipped: never is empty or false)" in request.text
    assert result.reason.startswith("c failed")


async def test_json_is_found_in_prose(service, server, work):
    server.say('Sure!\n```json\n{"title": "Q3"}\n```\nAnything else?')
    await service.run(ASKS + SAVE % "{{result.report.title}}")
    assert (work / "out").read_text() == "Q3"


async def test_a_schema_is_shown_to_the_model_and_a_wrong_answer_is_repaired(service, server, work):
    server.say(call("glob", pattern="*"), '{"title": 3}', 'Sorry: {"title": "Q3"}')
    result = await service.run(ASKS.replace('"p"', f'"p", {SCHEMA}') + SAVE % "{{result.report.title}}")
    assert (result.text, (work / "out").read_text()) == ('{"title": "Q3"}', "Q3")
    assert '"required": ["title"]' in server.requests[0].text
    assert "3 is not of type 'string'" in server.requests[2].text
    assert "Warning" not in (await service("check r.toml")).note


async def test_an_answer_that_never_fits_its_schema_fails_the_task(service, server, work):
    result = await service.run(
        ASKS.replace('"p"', f'"p", attempts = 1, {SCHEMA}') + SAVE % "{{result.report}}"
    )
    assert "not JSON: “Done.”" in result.reason and len(server.requests) == 3 and not (work / "out").exists()
