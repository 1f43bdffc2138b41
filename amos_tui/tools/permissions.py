"""Whether an action runs, asks or is refused."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Literal

from amos_tui.config.addresses import is_local
from amos_tui.config.sections.permissions import PermissionRules
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.settings import Key, Settings
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Mode
from amos_tui.schema.text import well_formed
from amos_tui.schema.values import Value
from amos_tui.tools.path_rules import ImportedRule, PathRule, blocked_by, unblocking
from amos_tui.tools.repository import repository_top
from amos_tui.tools.shell.grants import is_whole_command
from amos_tui.tools.tool import Action, Need, Tool
from amos_tui.tools.worktree import Worktree, worktree_at

GRANT_KINDS = ("command", "read", "write", "host", "tool")
_PLAINLY_READING = (
    "Only what plainly reads runs, such as cat, ls, grep or git log. Put this step in the plan."
)
RuleList = Literal["allowlist", "blocklist"]
Place = Literal["project", "allowlist", "blocklist"]  # the allowlist of one project, or a list for all


class Ruling(Value):
    """The decision on an action: allow it, ask the user, or deny it."""

    answer: Literal["allow", "ask", "deny"]
    why: str = ""
    advice: str = ""  # for a denial by one of the user's rules: how to lift that
    needs: tuple[Need, ...] = ()  # those that nothing covers

    @property
    def grants(self) -> tuple[str, ...]:
        """The rules that would let this action run unasked, or none if it must always ask."""
        if any(need.grant is None for need in self.needs):
            return ()
        return tuple(dict.fromkeys(f"{_kind(need)}:{need.grant}" for need in self.needs))


@dataclass
class ImportedRules:
    """The rules from another agent's settings. An `ask` rule asks in every mode, whatever is granted."""

    deny: list[ImportedRule] = field(default_factory=list)
    ask: list[ImportedRule] = field(default_factory=list)
    allow: list[ImportedRule] = field(default_factory=list)


class Permissions:
    """Judges actions by the mode, the session's grants, the allowlist and the blocklist.

    A rule is `kind:subject`: a command prefix, a path with all below it, a host, or one tool.
    """

    def __init__(self, settings: Settings, mode: Mode, *, use_allowlist: bool = True) -> None:
        self.mode = mode
        self.session_grants: set[str] = set()
        self.imported = ImportedRules()
        self._settings = settings
        self._use_allowlist = use_allowlist
        self.worktree: Worktree | None = None  # what is blocked in its project is blocked in it too

    def without_grants(self) -> "Permissions":
        """A copy with the same mode and blocklist, but without the session's grants or the allowlist."""
        copy = Permissions(self._settings, self.mode, use_allowlist=False)
        copy.imported, copy.worktree = self.imported, self.worktree
        return copy

    def read_only(self) -> "Permissions":
        """These permissions for a sub-agent that may change nothing, whatever the mode is or becomes."""
        return _ReadOnly(self)

    @property
    def blocklist(self) -> list[str]:
        own = self._settings.get(PermissionRules).blocklist
        if tree := self.worktree:
            own = [
                *own,
                *(r.replace(f":{tree.project}/", f":{tree.top}/") for r in own if f":{tree.project}/" in r),
            ]
        return [*own, *self.imported.deny]

    def judge(self, tool: Tool, action: Action, root: Path) -> Ruling:
        """Judge an action in the workspace at `root`."""
        if rule := _first_against(self.blocklist, tool, action, root):
            return Ruling(answer="deny", why=blocked_by(rule), advice=unblocking(rule))
        if (host := _other_machine(action)) and self._settings.get(RoutingSettings).local_only:
            return Ruling(
                answer="deny",
                why=f"Local-only is on, so nothing is sent to {host}.",
                advice="To allow it, run /routing local off.",
            )
        if self.mode == "plan" and action.effect != "read":
            advice = _PLAINLY_READING if action.effect == "unknown" else "Describe the change instead."
            why = "".join(f"It {warning}. " for warning in action.warnings[:1])
            return Ruling(
                answer="deny",
                why=f"Plan mode is read-only. {why}{'Put this step in the plan.' if why else advice}",
            )
        unmet = self.unmet(action.needs, root)
        if isinstance(rule := _first_against(self.imported.ask, tool, action, root), ImportedRule):
            unmet = (
                Need(kind="rule", subject=tool.name, reason=f"matches the ask rule {rule.origin}"),
                *unmet,
            )
        if unmet:
            return Ruling(answer="ask", needs=unmet)
        by_mode = all(map(self._mode_allows, action.needs))
        return Ruling(
            answer="allow", why="" if not action.needs else f"{self.mode} mode" if by_mode else "a grant"
        )

    def unmet(self, needs: Iterable[Need], root: Path) -> tuple[Need, ...]:
        """The needs that neither the mode nor a grant covers."""
        lasting = [*self.in_force("allowlist", root), *self.imported.allow] if self._use_allowlist else []
        granted = self.session_grants.union(lasting)
        return tuple(
            need
            for need in needs
            if not self._mode_allows(need)
            and (need.grant is None or not any(_covers(rule, need, root, granting=True) for rule in granted))
        )

    def in_force(self, rule_list: RuleList, root: Path) -> list[str]:
        rules = self._settings.get(PermissionRules)
        here = rules.projects.get(_project(root), []) if rule_list == "allowlist" else []
        return list(dict.fromkeys([*here, *getattr(rules, rule_list)]))

    def saved(self, root: Path) -> dict[Place, list[str]]:
        """The rules in the user's own file that hold in this workspace."""
        own = self._settings.own("permissions") or {}
        here = own.get("projects", {}).get(_project(root), [])
        return {"project": here, "allowlist": own.get("allowlist", []), "blocklist": own.get("blocklist", [])}

    def remember(self, place: Place, rules: Sequence[str], root: Path) -> None:
        """Save rules. One that is blocked is no longer granted, and the other way round."""
        for rule in rules if place != "blocklist" else ():
            check_grant(rule)
        saved = self.saved(root)
        others = ("project", "allowlist") if place == "blocklist" else ("blocklist",)
        lists = {
            name: [rule for rule in saved[name] if rule not in rules] for name in saved if name in others
        }
        self._save(lists | {place: list(dict.fromkeys([*saved[place], *rules]))}, root)

    def forget(self, rule_list: RuleList, rules: Collection[str], root: Path) -> None:
        """Take rules out of the user's own file."""
        saved = self.saved(root)
        places = (name for name in saved if (name == "blocklist") == (rule_list == "blocklist"))
        self._save({name: [rule for rule in saved[name] if rule not in rules] for name in places}, root)

    def _save(self, lists: Mapping[Place, list[str]], root: Path) -> None:
        saved, changes = self.saved(root), dict[Key, object]()
        for place, rules in lists.items():
            if rules != saved[place] and place == "project":
                changes["permissions", "projects", _project(root)] = rules or None
            elif rules != saved[place]:
                changes["permissions", place] = rules
        self._settings.save(changes)

    def _mode_allows(self, need: Need) -> bool:
        return need.kind not in ("repeat", "rule") and (
            self.mode == "auto" or self.mode == need.kind == "edit"
        )


class _ReadOnly(Permissions):
    """Its parent's permissions, less every change."""

    def __init__(self, parent: Permissions) -> None:
        # In `plan` a command runs unasked in a read-only sandbox, which is more than `ask` allows.
        super().__init__(parent._settings, "ask" if parent.mode == "ask" else "plan")
        self._parent, self.session_grants = parent, parent.session_grants

    def judge(self, tool: Tool, action: Action, root: Path) -> Ruling:
        if action.effect != "read":
            return Ruling(
                answer="deny", why="This agent can only read. Say in your report what should be done."
            )
        return self._parent.judge(tool, action, root)


def check_grant(rule: str) -> None:
    kind, _, subject = rule.partition(":")
    if kind not in GRANT_KINDS or not subject.strip():
        raise UsageError(
            f"{rule} is not a grant. Write command:PREFIX, read:PATH, write:PATH, host:NAME or tool:SOURCE/NAME."
        )


def _first_against(rules: Sequence[str], tool: Tool, action: Action, root: Path) -> str | None:
    """The first of these rules that names the tool, or anything that the action touches."""
    if not rules:
        return None
    commands = [
        *action.commands,
        *map(_by_program_name, action.commands),
        *[action.summary] * bool(action.commands),
    ]
    needs = [*action.needs, *(Need(kind="command", subject=command, reason="") for command in commands)]
    needs += [Need(kind="read", subject=str(path), reason="") for path in action.reads]
    needs += [Need(kind="write", subject=str(path), reason="") for path in action.changes]
    names = {tool.name, *(name for name, _ in action.steps)}
    for rule in rules:
        named = any(fnmatchcase(name, rule.removeprefix("tool:")) for name in names)
        if named or any(_covers(rule, need, root) for need in needs):
            return rule
    return None


def _kind(need: Need) -> str:
    return "write" if need.kind == "edit" else need.kind


def _other_machine(action: Action) -> str | None:
    hosts = (need.subject for need in action.needs if need.kind == "host")
    return next((host for host in hosts if not is_local(f"//[{host}]" if ":" in host else f"//{host}")), None)


def _by_program_name(command: str) -> str:
    program, space, rest = command.partition(" ")
    return PurePath(program).name + space + rest


def _project(root: Path) -> str:
    """The folder under which a workspace's grants are saved: its repository, unless that is the whole home."""
    top = tree.project if (tree := worktree_at(root)) else repository_top(root)
    return well_formed(str(top if top and not Path.home().resolve().is_relative_to(top) else root))


def _covers(rule: str, need: Need, root: Path, *, granting: bool = False) -> bool:
    kind, _, pattern = rule.partition(":")
    if kind == "pattern" and need.kind == "command":  # a whole command, in which a star is any text
        if granting:
            return fnmatchcase(need.subject, _only_stars(pattern)) and not (need.exact and "*" in pattern)
        return fnmatchcase(re.sub("['\"]", "", need.subject), _only_stars(re.sub("['\"]", "", pattern)))
    if kind != _kind(need) or not (pattern := pattern.strip()):
        return False
    if kind in ("read", "write"):
        if granting and Path(pattern).is_absolute():  # as an approval saved it, so a `*` is part of a name
            return Path(need.subject).is_relative_to(pattern)
        return PathRule(rule, root).covers(Path(need.subject))
    if kind == "command":
        try:
            words = shlex.split(pattern)
        except ValueError:
            return False
        if granting and (need.exact or is_whole_command(words)):
            return need.subject == shlex.join(words)
        return f"{need.subject} ".startswith(f"{shlex.join(words)} ")
    return fnmatchcase(need.subject.lower(), _only_stars(pattern.lower()))


def _only_stars(pattern: str) -> str:
    return re.sub(r"([?\[])", r"[\1]", pattern)
