"""Whether an action runs, asks or is refused."""

import shlex
from pathlib import Path, PurePath
from typing import Literal

from amos_tui.config.addresses import is_local
from amos_tui.config.sections.permissions import PermissionRules
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.settings import Settings
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Mode
from amos_tui.schema.values import Value
from amos_tui.tools.shell.grants import is_whole_command
from amos_tui.tools.tool import Action, Need, Tool

GRANT_KINDS = ("command", "read", "write", "host", "tool")
_PLAINLY_READING = (
    "Only what plainly reads runs, such as cat, ls, grep or git log. Put this step in the plan."
)
RuleList = Literal["allowlist", "blocklist"]


class Ruling(Value):
    """The decision on an action: allow it, ask the user, or deny it."""

    answer: Literal["allow", "ask", "deny"]
    why: str = ""
    needs: tuple[Need, ...] = ()  # those that nothing covers

    @property
    def grants(self) -> tuple[str, ...]:
        """The rules that would let this action run unasked, or none if it must always ask."""
        if any(need.grant is None for need in self.needs):
            return ()
        return tuple(dict.fromkeys(f"{_kind(need)}:{need.grant}" for need in self.needs))


class Permissions:
    """Judges actions by the mode, the session's grants, the allowlist and the blocklist.

    A rule is `kind:subject`: a command prefix, a path with all below it, a host, or one tool.
    """

    def __init__(self, settings: Settings, mode: Mode, *, use_allowlist: bool = True) -> None:
        self.mode = mode
        self.session_grants: set[str] = set()
        self._settings = settings
        self._use_allowlist = use_allowlist

    def without_grants(self) -> "Permissions":
        """A copy with the same mode and blocklist, but without the session's grants or the allowlist."""
        return Permissions(self._settings, self.mode, use_allowlist=False)

    def judge(self, tool: Tool, action: Action) -> Ruling:
        rules = self._settings.get(PermissionRules)
        subjects = [(_kind(need), need.subject) for need in action.needs]
        subjects += [("command", command) for command in action.commands]
        subjects += [("command", _by_program_name(command)) for command in action.commands]
        names = {tool.name, *(name for name, _ in action.steps)}
        for rule in rules.blocklist:
            if rule.removeprefix("tool:") in names or any(_covers(rule, *subject) for subject in subjects):
                return Ruling(answer="deny", why=f"The user's blocklist has {rule}.")
        if (host := _other_machine(action)) and self._settings.get(RoutingSettings).local_only:
            return Ruling(answer="deny", why=f"Local-only is on, so nothing is sent to {host}.")
        if self.mode == "plan" and action.effect != "read":
            advice = _PLAINLY_READING if action.effect == "unknown" else "Describe the change instead."
            return Ruling(answer="deny", why=f"Plan mode is read-only. {advice}")
        granted = self.session_grants.union(rules.allowlist if self._use_allowlist else ())
        needs = tuple(need for need in action.needs if not self._allows(need, granted))
        if needs:
            return Ruling(answer="ask", needs=needs)
        by_mode = all(self._allows(need, set()) for need in action.needs)
        return Ruling(
            answer="allow", why="" if not action.needs else f"{self.mode} mode" if by_mode else "a grant"
        )

    def remember(
        self, rule_list: RuleList, added: tuple[str, ...] = (), removed: tuple[str, ...] = ()
    ) -> None:
        """Save rules. One that is added to a list leaves the other."""
        for rule in added if rule_list == "allowlist" else ():
            check_grant(rule)
        changes: dict[str, object] = {}
        for name in ("allowlist", "blocklist"):
            saved: list[str] = self._settings.own(f"permissions.{name}") or []
            mine = name == rule_list
            rules = [rule for rule in saved if rule not in added and not (mine and rule in removed)]
            if (rules := rules + list(added if mine else ())) != saved:
                changes[f"permissions.{name}"] = rules
        self._settings.save(changes)

    def _allows(self, need: Need, granted: set[str]) -> bool:
        if need.kind == "repeat":
            return False
        if self.mode == "auto" or (self.mode == "edit" and need.kind == "edit"):
            return True
        return need.grant is not None and any(
            _covers(rule, _kind(need), need.subject, granting=True) for rule in granted
        )


def check_grant(rule: str) -> None:
    kind, _, subject = rule.partition(":")
    if kind not in GRANT_KINDS or not subject.strip():
        raise UsageError(
            f"{rule} is not a grant. Write command:PREFIX, read:PATH, write:PATH, host:NAME or tool:SOURCE/NAME."
        )


def _kind(need: Need) -> str:
    return "write" if need.kind == "edit" else need.kind


def _other_machine(action: Action) -> str | None:
    hosts = (need.subject for need in action.needs if need.kind == "host")
    return next((host for host in hosts if not is_local(f"//[{host}]" if ":" in host else f"//{host}")), None)


def _by_program_name(command: str) -> str:
    program, space, rest = command.partition(" ")
    return PurePath(program).name + space + rest


def _covers(rule: str, kind: str, subject: str, granting: bool = False) -> bool:
    rule_kind, _, pattern = rule.partition(":")
    if rule_kind != kind or not (pattern := pattern.strip()):
        return False
    if kind in ("read", "write"):
        return PurePath(subject).is_relative_to(Path(pattern).expanduser())
    if kind == "command":
        try:
            words = shlex.split(pattern)
        except ValueError:
            return False
        if granting and is_whole_command(words):
            return subject == shlex.join(words)
        return f"{subject} ".startswith(f"{shlex.join(words)} ")
    return subject.lower() == pattern.lower()
