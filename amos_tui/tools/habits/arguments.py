"""Translating the arguments of Claude Code, Codex, opencode and pi into those of our built-in tools."""

import re
import shlex
from collections.abc import Callable, Collection
from pathlib import PurePath
from typing import Any

from amos_tui.schema.values import Json
from amos_tui.tools.habits.names import squashed
from amos_tui.tools.habits.quoted_json import decoded

IGNORED = ""  # in place of our name, for an argument that changes nothing here
LONGEST_IN_SECONDS = 999  # pi counts a timeout in seconds, and nobody means so few milliseconds
_FILE = {"file_path": "path file filename target_file absolute_path notebook_path"}
_FOLDER = {"path": "dir dir_path directory folder target_directory file_path"}
_REPLACEMENT = {"old_string": "old_text old_str old", "new_string": "new_text new_str new"}
_OTHER_NAMES: dict[str, dict[str, str]] = {
    "read_file": _FILE
    | {"offset": "start_line line_start start from_line", "end_line": "line_end end to_line"}
    | {"limit": "max_lines num_lines line_count", IGNORED: "detail pages"},
    "write_file": _FILE | {"content": "contents text file_text"},
    "edit_file": _FILE | _REPLACEMENT | {"more_edits": "edits", IGNORED: "instruction"},
    "apply_patch": {"input": "patch patch_text diff", "workdir": "cwd"},
    "bash": {
        "command": "cmd",
        "workdir": "cwd directory dir_path working_directory",
        "timeout": "timeout_ms",
        "run_in_background": "background is_background",
        "outside_sandbox": "sandbox_permissions with_escalated_permissions dangerously_disable_sandbox",
        "justification": "reason",
        IGNORED: "yield_time_ms max_output_tokens max_output_length login shell tty prefix_rule",
    },
    "grep": _FOLDER
    | {
        "pattern": "query regex -e",
        "glob": "include file_pattern -g",
        "type": "-t",
        "case_insensitive": "ignore_case -i",
        "context_before": "before_context before -B",
        "context_after": "after_context after -A",
        "context": "context_lines -C",
        "limit": "head_limit max_results max_count -m",
        "literal": "fixed_strings -F",
        "word": "word_regexp -w",
        "invert": "invert_match -v",
        "only_matching": "-o",
        "multiline": "-U",
        IGNORED: "line_number line_numbers recursive -n -r -R -E -P -H -I -s",
    },
    "glob": _FOLDER | {"pattern": "glob glob_pattern"},
    "list_directory": _FOLDER | {"max_depth": "depth"},
    "job": {
        "id": "job job_id bash_id shell_id task_id session_id",
        "timeout": "timeout_ms yield_time_ms",
        IGNORED: "max_output_tokens filter",
    },
    "checklist": {"items": "todos plan steps"},
    "delegate": {"task": "prompt message", "agent": "subagent_type agent_type", IGNORED: "run_in_background"},
    "web_fetch": {IGNORED: "prompt format"},
    "skill": {"name": "skill"},
}
_REMARKS = ("description", "explanation", "justification")  # for the user, on a tool that has no such field
_STATUSES = {"done": "completed", "complete": "completed", "todo": "pending", "canceled": "cancelled"}


def _key(name: str) -> str:
    return name if re.fullmatch(r"-[A-Za-z]", name) else squashed(name)  # -c and -C differ


def in_our_terms(tool: str, called: str, given: Json, fields: Collection[str]) -> Json:
    """Rename and reshape a call's arguments into those that `tool` takes.

    `called` is the bare name that the model used. What is not understood stays, and is refused later.
    """
    if tool == "grep" and isinstance(flags := given.get("flags"), str) and re.fullmatch("-?[A-Za-z]*", flags):
        given = {name: v for name, v in given.items() if name != "flags"} | {
            f"-{c}": True for c in flags.lstrip("-")
        }
    arguments = _renamed(given, fields, _OTHER_NAMES.get(tool, {}))
    if "limit" in arguments and arguments["limit"] in (0, -1):  # the usual ways to say that there is none
        arguments["limit"] = None if tool != "grep" else 10_000
    if reshape := _RESHAPERS.get(tool):
        reshape(arguments, called)
    return arguments


def _renamed(given: Json, fields: Collection[str], others: dict[str, str]) -> Json:
    ours = dict.fromkeys(_REMARKS, IGNORED)
    ours |= {_key(other): name for name, listed in others.items() for other in listed.split()}
    ours |= {_key(name): name for name in fields}
    renamed = {name: value for name, value in given.items() if name in fields and value is not None}
    for name, value in given.items():
        if name not in fields and value is not None and (meant := ours.get(_key(name), name)):
            renamed[meant if renamed.get(meant, value) == value else name] = value  # two readings: refused
    return renamed


def _read(arguments: Json, called: str) -> None:
    for name in ("view_range", "line_range", "range", "lines"):
        given = decoded(arguments.get(name))
        bounds = re.findall(r"\d+", given) if isinstance(given, str) else given
        if isinstance(bounds, list) and len(bounds) == 2 and "offset" not in arguments:
            del arguments[name]
            arguments["offset"], arguments["end_line"] = bounds


def _edit(arguments: Json, called: str) -> None:
    edits = decoded(arguments.get("more_edits"))
    edits = [edits] if isinstance(edits, dict) else edits
    if isinstance(edits, list) and edits and all(isinstance(edit, dict) for edit in edits):
        fields = ("old_string", "new_string", "replace_all")
        others = _REPLACEMENT | {IGNORED: "file_path" * all(_same_file(edit, arguments) for edit in edits)}
        arguments["more_edits"] = more = [_renamed(edit, fields, others) for edit in edits]
        if "old_string" not in arguments:
            arguments |= more.pop(0)


def _same_file(edit: Json, arguments: Json) -> bool:
    return all(v == arguments.get("file_path") for name, v in edit.items() if squashed(name) == "filepath")


def _bash(arguments: Json, called: str) -> None:
    words = decoded(arguments.get("command"))
    if isinstance(words, list) and words and all(isinstance(word, str) for word in words):
        in_shell = len(words) == 3 and PurePath(words[0]).name in ("bash", "sh") and words[1] in ("-c", "-lc")
        arguments["command"] = words[-1] if in_shell or len(words) == 1 else shlex.join(words)
    if arguments.get("outside_sandbox") in ("use_default", "require_escalated"):
        arguments["outside_sandbox"] = arguments["outside_sandbox"] != "use_default"
    _timeout(arguments, called)


def _timeout(arguments: Json, called: str) -> None:
    timeout = decoded(arguments.get("timeout"))
    if isinstance(timeout, int | float) and 0 < timeout <= LONGEST_IN_SECONDS:
        arguments["timeout"] = round(timeout * 1000)


def _grep(arguments: Json, called: str) -> None:
    for flag, mode in (("-l", "files_with_matches"), ("-c", "count")):
        if decoded(arguments.pop(flag, False)):
            arguments["output_mode"] = mode
    for name in ("case_sensitive", "caseSensitive"):
        if isinstance(decoded(arguments.get(name)), bool):
            arguments["case_insensitive"] = not decoded(arguments.pop(name))


def _list(arguments: Json, called: str) -> None:
    if "ignore" in arguments:
        arguments["ignore"] = listed if isinstance(listed := decoded(arguments["ignore"]), list) else [listed]


def _job(arguments: Json, called: str) -> None:
    if called in ("killshell", "killbash", "taskstop") or arguments.get("chars") == "\x03":
        arguments["action"] = "stop"
    elif called in ("bashoutput", "taskoutput", "writestdin"):
        waits = decoded(arguments.pop("block", called != "bashoutput"))
        arguments["action"] = "wait" if waits else "read"
    if arguments.get("chars") in ("", "\x03"):  # a job has no input, so other characters are refused
        del arguments["chars"]
    _timeout(arguments, called)


def _checklist(arguments: Json, called: str) -> None:
    def item(given: Any) -> Any:
        if not isinstance(given, dict):
            return {"text": given}
        others = {"text": "content step title description", IGNORED: "active_form priority id"}
        fields = _renamed(given, ("text", "status"), others)
        if isinstance(status := fields.get("status"), str):
            status = re.sub("[- ]", "_", status.lower())
            fields["status"] = _STATUSES.get(status, status)
        return fields

    if isinstance(items := decoded(arguments.get("items")), list):
        arguments["items"] = [item(given) for given in items]


def _ask(arguments: Json, called: str) -> None:
    """Turn a list of questions into one question. If there are several, each one's choices go in the text."""
    questions = decoded(arguments.get("questions"))
    if not (isinstance(questions, list) and questions and all(isinstance(q, dict) for q in questions)):
        return
    asked = [(str(q.get("question", "")), [*map(_label, q.get("options") or ())]) for q in questions]
    del arguments["questions"]
    if len(asked) == 1:
        arguments["question"], arguments["options"] = asked[0]
    else:
        arguments["question"] = "\n".join(
            f"{number}. {text}" + f" ({' / '.join(options)})" * bool(options)
            for number, (text, options) in enumerate(asked, 1)
        )


def _label(option: Any) -> str:
    return str(option.get("label", "") if isinstance(option, dict) else option)


_RESHAPERS: dict[str, Callable[[Json, str], None]] = {
    "read_file": _read,
    "edit_file": _edit,
    "bash": _bash,
    "grep": _grep,
    "list_directory": _list,
    "job": _job,
    "checklist": _checklist,
    "ask_user": _ask,
    "web_fetch": _timeout,
}
