"""The core commands, under each of its names, headless and on screen."""

import asyncio
from itertools import product

import pytest

from amos_tui.commands.registry import execute, resolve
from amos_tui.headless.nobody import Nobody
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import AmosError
from amos_tui.wiring import new_workbench
from tests.support.driving import send, until
from tests.support.model_server import Say, call
from tests.support.screens import running

# In the order in which they run: the names, with `|` between synonyms; the arguments; words of the answer.
TABLE = """
help|h|?                         ;                        ; Utility
help                             ; /m                     ; /model
model|m                          ;                        ; big
model|m list                     ;                        ; $2 / $10
model|m info                     ;                        ; 200,000
model|m                          ; other                  ; custom
vendor|v                         ;                        ; anthropic
vendor|v list                    ;                        ; anthropic
vendor|v info                    ;                        ; Custom endpoint
vendor|v                         ; opena                  ; openai
vendor|v                         ; custom                 ; Now on
connector|conn|c                 ;                        ; work
connector|conn|c list|ls         ;                        ; work
connector|conn|c add|new|create  ; lab custom --base-url URL ; Saved
connector|conn|c edit|update     ; lab --model mid        ; Saved
connector|conn|c use|switch      ; lab                    ; Now on mid
connector|conn|c info|show       ;                        ; mid
connector|conn|c use|switch      ; work                   ; Now on other
connector|conn|c generate|gen    ; a gateway              ; failed twice
connector|conn|c delete|rm|remove ; lab --yes             ; Deleted
prompt|p|prompts                 ;                        ; coding-agent
prompt|p|prompts list|ls         ;                        ; coding-agent
prompt|p|prompts show|view       ; default                ; Lead with
prompt|p|prompts use|select|set  ; default                ; is active
prompt|p|prompts current|active  ;                        ; default
prompt|p|prompts clear|none      ;                        ; No prompt
prompt|p|prompts create|new|add  ; mine Be brief          ; Saved
prompt|p|prompts edit|update     ; mine Be briefer        ; Saved
prompt|p|prompts reload|refresh  ;                        ; 6 prompts
prompt|p|prompts delete|remove|rm ; mine --yes            ; Deleted
tool|t|tools                     ;                        ; grep
tool|t|tools list|ls             ;                        ; grep
tool|t|tools info|show           ; grep                   ; pattern
tool|t|tools disable|off         ; grep                   ; disabled
tool|t|tools enable|on           ; grep                   ; enabled
tool|t|tools reload|refresh      ;                        ; Loaded
tool|t|tools approve             ; write_file             ; Allowed
tool|t|tools revoke              ; write_file             ; Withdrawn
tool|t|tools permissions|perms|perm ; bash                ; command:PREFIX
tool|t|tools allowlist|allow add ; write_file             ; Added
tool|t|tools allowlist|allow list ;                       ; write:
tool|t|tools allowlist|allow remove ; write_file          ; Removed
tool|t|tools allowlist|allow clear ;                      ; empty
tool|t|tools blocklist|block add ; bash                   ; Added
tool|t|tools blocklist|block list ;                       ; bash
tool|t|tools blocklist|block remove ; bash                ; Removed
tool|t|tools blocklist|block clear ;                      ; empty
external|ext                     ;                        ; web_fetch
external|ext list                ;                        ; web_fetch
external|ext providers           ;                        ; ZenRows
external|ext setup               ; search                 ; Serper key
external|ext disable             ; web_fetch              ; is off
external|ext enable              ; fetch                  ; is on
config|cfg|settings              ;                        ; config.toml
config|cfg|settings get          ; theme                  ; amos-dark
config|cfg|settings              ; theme                  ; amos-dark
config|cfg|settings set          ; max_steps 9            ; Saved
config|cfg|settings set          ; max_step 9             ; Did you mean
plan|planning                    ;                        ; is off
plan|planning on|enable          ;                        ; Mode: plan
plan|planning status             ;                        ; is on
plan|planning toggle             ;                        ; Mode: ask
plan|planning off|disable        ;                        ; Mode: ask
status|st                        ;                        ; idle
history|hist                     ; 1                      ; Done.
context|ctx                      ;                        ; %
context|ctx overview             ;                        ; %
context|ctx budget               ;                        ; reserve
context|ctx breakdown            ;                        ; tools
context|ctx memory               ;                        ; empty
context|ctx history              ; 2                      ; Go.
context|ctx cache                ;                        ; cache
context|ctx evidence             ; e1 2                   ; thing found
context|ctx strategy             ;                        ; structured-summary
context|ctx strategy             ; observation-masking    ; Strategy:
context|ctx policy               ; auto off manual        ; Policy:
context|ctx compact              ; plugins                ; Nothing was compacted
context|ctx task add             ; 0 constraint c1 Be brief ; revision 1
context|ctx task                 ;                        ; Be brief
context|ctx loop                 ;                        ; answer_returned
helpers|helper                   ;                        ; extra request
helpers|helper set               ; extractor work small   ; small on work
helpers|helper run               ; extractor Which port?  ; 8443
helpers|helper usage             ;                        ; work/small
helpers|helper set               ; compactor work small   ; small on work
helpers|helper compact           ;                        ; Nothing was compacted
helpers|helper budget            ; 50 900000              ; 50 calls
helpers|helper off               ; extractor              ; No extractor
helpers|helper off               ;                        ; every helper
routing|route set                ; cheap work small       ; cheap
routing|route use                ; cheap                  ; cheap
routing|route use                ; auto                   ; rules
routing|route rule               ; extraction cheap       ; cheap
routing|route hints              ; extraction draft       ; draft
routing|route                    ;                        ; extraction
routing|route off                ;                        ; Removed
preset|profile set               ; research               ; observation-masking
preset|profile                   ;                        ; research
preset|profile inspect           ;                        ; research
preset|profile set               ; off                    ; No preset
routine|routines                 ;                        ; demo
routine|routines demo            ;                        ; is waiting
routine|routines inspect         ;                        ; wait
routine|routines confirm         ;                        ; Done.
routine|routines demo            ;                        ; is waiting
routine|routines cancel          ;                        ; ancel
astra|gpt6                       ;                        ; steering
astra|gpt6 status|info           ;                        ; steering
astra|gpt6 use                   ;                        ; OpenAI
astra|gpt6 ask                   ; hi                     ; OpenAI
astra|gpt6 reasoning|reason      ; low hi                 ; OpenAI
astra|gpt6 async                 ; grep hi                ; OpenAI
astra|gpt6 live                  ; hi                     ; OpenAI
astra|gpt6 steer                 ; hi                     ; No live response
astra|gpt6 alert                 ; a1                     ; OpenAI
astra|gpt6 close                 ;                        ; No socket
session|sess|s                   ;                        ; workspace
session|sess|s info              ;                        ; workspace
session|sess|s save              ; Mine                   ; Mine
session|sess|s new|clear         ;                        ; Started
session|sess|s list|ls           ;                        ; Mine
session|sess|s load              ; ID                     ; Now in
session|sess|s delete|rm         ; ID keep-evidence --yes ; Deleted
config|cfg|settings reset        ; --yes                  ; defaults
cls                              ;                        ;
exit|quit|q|bye                  ;                        ;
"""
ROWS = [
    (["/" + " ".join(words) for words in product(*(word.split("|") for word in names.split()))], *rest)
    for line in TABLE.strip().split("\n")
    for names, *rest in [map(str.strip, line.split(";"))]
]


@pytest.fixture(autouse=True)
def connector(configure, server):
    configure()
    server.say(call("list_directory", path="."))
    server.otherwise = lambda request: Say('{"answer": "8443"}' if "Which port" in request.text else "Done.")


def lines(server, session):
    """Each row under one of its names, and a different one from row to row."""
    for number, (names, arguments, answer) in enumerate(ROWS):
        given = arguments.replace("URL", server.url).replace("ID", session)
        yield f"{names[number % len(names)]} {given}".strip(), answer


def test_every_name_in_any_letter_case_is_the_same_command():
    for names, arguments, _ in ROWS:
        found = [resolve(f"{form} {arguments}") for name in names for form in (name, name.upper())]
        assert {(command.path, rest) for command, rest in found} == {(found[0][0].path, arguments)}, names


async def test_headless(launch, server):
    wrong = {}
    async with new_workbench(launch(base_url=None, model=None), Nobody()) as bench:
        await send(bench)
        for line, answer in lines(server, bench.session.id):
            try:
                result = await execute(bench, line)
                said = as_text(result) + getattr(result, "reason", "")
            except AmosError as error:
                said = str(error)
            wrong |= {} if answer in said else {line: said}
    assert wrong == {}


async def test_on_screen(launch, server):
    async with running(launch(base_url=None, model=None, interactive=True), (119, 60)) as screen:
        app, actions = screen.app, screen.app.front.main.actions
        await send(screen.bench)
        for line, answer in lines(server, screen.bench.session.id):
            app.front.main.transcript.clear()
            ended = asyncio.Event()
            actions.start(lambda: run(actions, line, ended))  # noqa: B023
            await screen.see(answer)
            await until(lambda: ended.is_set() or app.screen is not app.front.main)  # noqa: B023
            if app.screen is not app.front.main:
                await screen.press("escape")
            await ended.wait()
        assert app._exit


async def run(actions, line, ended):
    try:
        await actions.execute(line)
    finally:
        ended.set()
