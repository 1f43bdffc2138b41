"""The command palette: every command and every action of the main screen, by name."""

from amos_tui.commands.completion import by_use
from amos_tui.commands.registry import all_commands
from amos_tui.commands.results import Option
from amos_tui.ui.dialogs.picker import pick
from amos_tui.ui.footer import key_label
from amos_tui.ui.host import SessionHost
from amos_tui.ui.keymap import own_bindings


async def open_view(host: SessionHost) -> None:
    commands = {c.name: c for c in all_commands(host.bench).values() if not c.summary.startswith("The same")}
    nodes = (host.app, *host.main.walk_children(with_self=True))
    actions = {binding.id or "": (node, binding) for node in nodes for binding in own_bindings(type(node))}
    hidden = host.bench.hidden_commands()
    options = [
        Option(label=c.name, detail=c.summary, command=c.name, rare=len(c.path) > 1 or c.path[0] in hidden)
        for c in sorted(commands.values(), key=by_use)
    ]
    for name, (_, binding) in actions.items():
        key = key_label(host.app.keymap.get(name, binding.key).split(",")[0])
        options.append(Option(label=binding.tooltip or binding.description, detail=key, command=name))
    options.sort(key=lambda option: " " in option.command)  # the many subcommands come last
    chosen = await pick(host, "Commands and actions", options)
    if chosen is None:
        return
    if chosen.command in actions:
        node, binding = actions[chosen.command]
        await host.app.run_action(binding.action, node)
    elif commands[chosen.command].usage[:1] in ("", "["):
        await host.main.actions.execute(chosen.command)
    else:  # it needs arguments
        host.main.composer.type_text(f"{chosen.command} ")
