"""Other agents' names for our tools."""

import re
from collections.abc import Collection

_OTHER_NAMES = {
    "read_file": "read view view_file view_image open_file cat notebook_read",
    "write_file": "write create_file write_to_file",
    "edit_file": "edit multi_edit str_replace replace search_replace replace_in_file",
    "apply_patch": "patch",
    "bash": "shell shell_command exec_command local_shell container.exec run_shell_command run_command"
    " run_terminal_cmd execute_command execute_bash terminal",
    "grep": "grep_files rg ripgrep search search_files search_file_content grep_search",
    "glob": "find find_files glob_files",
    "list_directory": "ls list list_dir list_files",
    "job": "bash_output task_output kill_shell kill_bash task_stop write_stdin",
    "checklist": "todo_write update_plan write_todos todo_read",
    "delegate": "task agent spawn_agent",
    "ask_user": "ask_user_question question request_user_input",
    "web_fetch": "fetch",
}
_BY_SHELL = re.compile(r"(rename|move|mv|copy|cp|delete|remove|rm|mkdir|(make|create)dir).*")
_NAMESPACE = re.compile(r"\A(functions?|tools?|default_api)[.:]|<\|.*")


def squashed(name: str) -> str:
    """A name in lower case without separators, so that `filePath`, `file_path` and `FILE-PATH` are equal."""
    return re.sub(r"[-_. ]", "", name).lower()


_OURS = {squashed(other): ours for ours, others in _OTHER_NAMES.items() for other in others.split()}


def bare_name(given: str) -> str:
    """A squashed tool name, without the namespace or the control tokens that some servers leave on it."""
    return squashed(_NAMESPACE.sub("", given))


def tool_name(given: str, tools: Collection[str]) -> str:
    """The one of `tools` that `given` means, or else `given`. A tool's real name always wins."""
    if given in tools:
        return given
    bare = bare_name(given)
    found = [name for name in tools if squashed(name) == bare] or [_OURS.get(bare, given)]
    return found[0] if len(found) == 1 and found[0] in tools else given


def advice_for(unknown: str, tools: Collection[str]) -> str:
    """How to do without a tool that another agent has."""
    bare = bare_name(unknown)
    if bare == "exitplanmode":
        return "Give the plan as your answer. The user then chooses whether to go ahead."
    if bare == "notebookedit" and "edit_file" in tools:
        return "Change the notebook's JSON with edit_file, or with a script."
    if _BY_SHELL.fullmatch(bare) and "bash" in tools:
        return "Call bash with a command such as mv, cp, rm or mkdir."
    return ""
