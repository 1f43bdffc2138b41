"""Every action that has an id: the list behind help, the palette, the docs and the user's keymap."""

import difflib
import re

from textual.binding import Binding
from textual.dom import DOMNode

from amos_tui.config.sections.keys import Keys
from amos_tui.schema.discovery import modules_of
from amos_tui.schema.errors import ConfigError
from amos_tui.ui.host import AppHost

NO_KEY = "none"
_KEY = re.compile(r"((ctrl|alt|shift|super|meta)\+)*(\w+|\S)")


def own_bindings(kind: type[DOMNode]) -> list[Binding]:
    """The bindings with an id that a class declares itself, without inherited ones."""
    return [
        binding for binding in vars(kind).get("BINDINGS", ()) if isinstance(binding, Binding) and binding.id
    ]


def all_bindings() -> dict[str, list[Binding]]:
    """Every binding that has an id, grouped by where it works: its class's PLACE, or else the class name."""
    from amos_tui.wiring import VIEW_PACKAGES

    for package in ("amos_tui.ui.panes", "amos_tui.ui.views", "amos_tui.ui.dialogs", *VIEW_PACKAGES):
        modules_of(package)
    places: dict[str, list[Binding]] = {"Anywhere": [], "Composer": [], "Conversation": []}
    pending, kinds = [DOMNode], set()
    while pending:
        kinds.add(kind := pending.pop())
        pending += kind.__subclasses__()
    for kind in sorted(
        kinds, key=lambda kind: (".addons." in kind.__module__, kind.__module__, kind.__name__)
    ):
        if kind.__module__.startswith("amos_tui.") and (bindings := own_bindings(kind)):
            place = vars(kind).get("PLACE") or re.sub(r"(?<=.)([A-Z])", r" \1", kind.__name__).capitalize()
            places.setdefault(place, []).extend(bindings)
    return places


def apply_keymap(app: AppHost, chosen: Keys) -> None:
    """Apply the user's [keys] settings. Raises ConfigError for an unknown action or a malformed key."""
    keymap = {name: keys.replace(" ", "") for name, keys in chosen.entries.items()}
    known = (
        [binding.id or "" for bindings in all_bindings().values() for binding in bindings] if keymap else []
    )
    for name, keys in keymap.items():
        if name not in known:
            close = "".join(
                f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, n=1)
            )
            raise ConfigError(
                f"[keys] has no action {name}, so the default keys stay.{close} F1 lists the ids."
            )
        keymap[name] = keys = ",".join(key.lower() if len(key) > 1 else key for key in keys.split(","))
        if not all(_KEY.fullmatch(key) for key in keys.split(",")):
            raise ConfigError(f"[keys] {name}: write keys like ctrl+t or f7. The default keys stay.")
    anywhere = (
        {binding.id or "": binding.key.split(",") for binding in all_bindings()["Anywhere"]} if keymap else {}
    )
    taken = {key for name in keymap.keys() & anywhere.keys() for key in keymap[name].split(",")}
    for name, own in anywhere.items():  # a key that the user chose leaves the action that has it by default
        if name not in keymap and taken.intersection(own):
            keymap[name] = ",".join(key for key in own if key not in taken) or NO_KEY
    if keymap != app.keymap:
        app.keymap = keymap
        app.set_keymap(keymap)
