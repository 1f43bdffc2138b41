"""The composer: the input, its popup and its tray. It takes keys before the workbench is open."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from amos_tui.schema.drafts import Draft, pasted, stacked, typed
from amos_tui.schema.errors import AmosError
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import well_formed
from amos_tui.ui.composer.buffer import FOLD
from amos_tui.ui.composer.editor import Editor
from amos_tui.ui.composer.popup import Popup
from amos_tui.ui.composer.tray import Divider, Tray
from amos_tui.ui.host import SessionHost
from amos_tui.ui.textual_internals import lay_out_now

if TYPE_CHECKING:
    from amos_tui.ui.composer.controller import ComposerController

MAX_CHARACTERS = 8_000_000


class Composer(Vertical):
    """The widget that holds the input, popup and tray, and handles their keys."""

    DEFAULT_CLASSES = "frame"
    DEFAULT_CSS = "Composer { height: auto; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit(True)", "send", id="send", tooltip="Send; while busy, steer the run"),
        Binding("ctrl+j,shift+enter", "newline", "newline", id="newline", tooltip="Start a new line"),
        Binding("alt+enter,ctrl+s", "submit(False)", "Queue for after the run", id="queue", show=False),
        Binding("up", "step(-1)", "Take back a queued message, or recall a prompt", id="earlier", show=False),
        Binding("down,ctrl+n", "step(1)", "Recall a later prompt", id="later", show=False),
        Binding("ctrl+r", "search", "Search earlier prompts", id="search_history", show=False),
        Binding("ctrl+g", "edit", "Edit the draft, or the plan, in your editor", id="editor", show=False),
        Binding("ctrl+l", "open_paste", "Expand a long paste", id="open_paste", show=False),
        Binding(
            "ctrl+x",
            "drop",
            "Drop the last passage, image or command output",
            id="drop_attachment",
            show=False,
        ),
        Binding("ctrl+v", "paste_image", "Attach the image on the clipboard", id="paste_image", show=False),
        Binding("ctrl+d", "quit_if_empty", "Quit, if the draft is empty", id="quit_if_empty", show=False),
        Binding("tab", "complete", "Complete", show=False),
        Binding("escape", "escape", "Close the popup", show=False),
    ]

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self._amos = host
        self.editor, self.popup, self.tray = Editor(self._changed, self.take_paste), Popup(), Tray()
        self.suggesting = False  # only typing opens the popup: a paste or a recalled prompt does not
        self.searching = False
        self._divider = Divider()
        self._controller: ComposerController | None = None
        self._aside: Draft | None = None  # the draft, while the input shows a search or an earlier prompt
        self._back = 0
        self._seen = Draft()
        self._captions = ("", "")

    def compose(self) -> ComposeResult:
        yield from (self.tray, self.popup, self._divider, self.editor)

    def on_mount(self) -> None:
        self.caption()

    async def attach(self) -> None:
        """Connect to the workbench once it is open, and restore the saved draft."""
        from amos_tui.ui.composer.controller import ComposerController

        self._controller = ComposerController(self._amos, self)
        await self._controller.restore()
        self._controller.draft_changed()
        self._controller.suggest.request()

    def on_resize(self) -> None:
        if self._controller:
            self._controller.size.request()  # the tray's remarks are wrapped to the width

    def on_unmount(self) -> None:
        if self._controller:
            self._controller.close()

    @property
    def draft(self) -> Draft:
        """What the user is writing, with every paste in full."""
        return self.editor.buffer.draft if self._aside is None else self._aside

    @property
    def text(self) -> str:
        return self.editor.buffer.draft.text

    def focus(self, scroll_visible: bool = True) -> Self:
        """Focus the input immediately, so that the very next key goes to it."""
        self.screen.set_focus(self.editor, scroll_visible=False)
        return self

    def paste(self, text: str) -> None:
        """Put text in the draft, at the cursor, and take the focus. No `@` or `!` in it counts."""
        if len(text) + len(self.text) > MAX_CHARACTERS:
            self._amos.tell(
                f"A draft takes {MAX_CHARACTERS:,} characters. Name a file with @ instead.", "error"
            )
            return
        self.editor.insert(pasted(well_formed(text).replace("\r\n", "\n").replace("\r", "\n")))
        self.focus()

    def take_paste(self, text: str) -> None:
        """Take a paste from the terminal. In a prompt, one that is only the paths of images attaches them."""
        from amos_tui.ui.composer.dropped_images import image_mentions

        buffer = self.editor.buffer
        before = buffer.content.text[: buffer.selection[0]]
        wants_text = self.searching or before.startswith(("!", "/")) or before.endswith(("@", '@"'))
        folder = self._amos.bench.workspace.root if self._controller else Path()
        if not wants_text and (mentions := image_mentions(text, folder)):
            self.editor.insert(typed(f"{' ' if before[-1:].strip() else ''}{mentions} "))
            self.focus()
        else:
            self.paste(text)

    def clear_draft(self) -> bool:
        """Empty the input, or leave the search. Returns False if there was nothing to clear."""
        if self.searching:
            self._show_instead(self.draft)
            return True
        if not self.editor.buffer.content:
            return False
        if self._controller and not self._back:
            self._controller.save_to_history(self.draft)
        self.editor.load(Draft())
        self._amos.tell("Cleared the draft. Ctrl+Z brings it back.")
        return True

    def type_text(self, text: str) -> None:
        """Put text in the draft as if the user had typed it, and take the focus."""
        self.editor.insert(typed(well_formed(text)), by_typing=len(text) == 1)
        self.focus()

    def attach_passage(self, attachment: Attachment) -> None:
        """Queue an attachment to be sent with the next prompt."""
        self._amos.bench.runs.enqueue(Prompt(text="", attachments=(attachment,)), steers=False)
        self.focus()

    def give_back(self, draft: Draft) -> None:
        """Put an unsent draft back in the input, before whatever has been written since."""
        self._show_instead(stacked([draft, self.draft]))

    def offer(self, line: Draft) -> None:
        """Put a line in the input, selected, if the input is empty.

        Enter sends it, an arrow key keeps it, and typing replaces it.
        """
        if not (self.editor.buffer.content or self.searching):
            self._show_instead(line)
            self.editor.buffer.anchor = 0
            self.editor.changed()

    def caption(self) -> None:
        """Update the border captions and the placeholder to say what Enter would do."""
        if self._divider.display != (above := self.tray.display or self.popup.display):
            self._divider.display = above
            lay_out_now(self._divider)
        content, busy = self.editor.buffer.content, bool(self._controller and self._amos.bench.runs.busy)
        steerable = busy and self._amos.bench.runs.steerable
        title = keys = ""
        if self.searching:
            title, keys = "Search earlier prompts", "↑↓ choose · enter take · esc back"
        elif self.popup.offer:
            keys = "type to find the others · " * (content.text == "/") + "↑↓ choose · tab take · esc close"
        elif FOLD.search(content.text):
            keys = "^l expands the paste"
        elif busy and content:
            keys = "enter steers · alt+enter queues" if steerable else "enter queues"
        if not self.searching and self._controller and self._controller.is_shell(content):
            title = "Shell · " + (
                "kept from the model" if content.text[1:2] == "!" else "the model sees the output"
            )
        if (title, keys) != self._captions:
            self._captions = (title, keys)
            self.border_title, self.border_subtitle = (
                Content(text) if text else None for text in (title, keys)
            )
        idle = "Ask, or / for commands, @ for files, ! for the shell"
        meanwhile = (
            "Steer with enter, or queue with alt+enter" if steerable else "Queue a message for afterwards"
        )
        hint = "Words from an earlier prompt" if self.searching else meanwhile if busy else idle
        if hint != self.editor.placeholder:
            self.editor.placeholder = hint
            self.editor.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Enable Tab and Esc only when they have something to do here.

        Otherwise they belong to the screen, in the footer too.
        """
        if action == "complete":
            text = self.editor.buffer.content.text
            return bool(self.popup.offer) or text.lstrip().startswith("/") or "@" in text
        if action == "escape":
            return bool(
                self.searching or self.popup.offer or (self._controller and self._controller.shell.running)
            )
        return True

    def on_row_list_chosen(self) -> None:
        self._take_suggestion()

    def action_newline(self) -> None:
        self.editor.insert(typed("\n"))

    async def action_submit(self, steers: bool) -> None:
        controller, buffer = self._controller, self.editor.buffer
        if steers and self._continue_line():
            return
        if controller and (self.searching or self.popup.offer):
            await self._update_popup(controller)
            if self.searching or self.popup.wanted(self.editor.key_time):
                runs = self.popup.current and self.popup.current.runs
                self._take_suggestion()
                if not runs:
                    return
        if not (draft := buffer.draft).text.strip():
            return
        if buffer.content[:1] == typed("!") and buffer.open_fold():
            while buffer.open_fold():
                pass
            self.editor.changed()
            self._amos.tell(
                "A collapsed paste is never run. Read it, and press Enter again to run it.", "warning"
            )
            return
        self.editor.load(Draft())
        self._submit(draft, steers)

    def submit_argument(self, text: str) -> None:
        """Send the prompt from the command line. It may be a whole file, so a `!` at its start runs nothing."""
        self._submit(typed(f" {text}" if text.startswith("!") else text), steers=False)

    def _submit(self, draft: Draft, steers: bool) -> None:
        async def submit() -> None:
            assert self._controller
            await self._controller.submit(draft, steers)

        self._amos.main.actions.start(submit)

    async def action_step(self, rows: int) -> None:
        controller = self._controller
        if self.popup.offer:
            self.popup.action_move(rows)
        elif self.editor.move_row(rows) or not controller:
            return
        elif rows < 0 and not self._back and (taken := controller.outbox.take_back()):
            self.give_back(taken)
        elif (back := self._back - rows) == 0:
            self._show_instead(self.draft)
        elif back > 0 and (earlier := await controller.drafts.recall(back)):
            self._show_instead(earlier, aside=self.draft, back=back)

    def action_search(self) -> None:
        if self.searching:
            self.popup.action_move(1)
        elif self._controller:
            self._show_instead(Draft(), aside=self.draft)

    async def action_complete(self) -> None:
        if controller := self._controller:
            self.suggesting = True
            await self._update_popup(controller)
        if not self.popup.offer:
            raise SkipAction
        self._take_suggestion()

    def action_escape(self) -> None:
        if self.searching:
            self._show_instead(self.draft)
        elif self.popup.offer:
            self.editor.changed()
        elif self._controller:
            self._amos.main.actions.start(self._controller.shell.stop)

    def action_edit(self) -> None:
        if self._controller and not self.searching:
            self._amos.main.actions.start(self._controller.edit_outside)

    def action_open_paste(self) -> None:
        if not self.editor.buffer.open_fold():
            raise SkipAction  # Ctrl+L then clears the screen
        self.editor.changed()

    async def action_paste_image(self) -> None:
        """Attach the clipboard's image. Later keys wait for it, so that Enter cannot leave it behind."""
        from amos_tui.ui.composer.clipboard_image import clipboard_image

        if not self._controller:
            self._amos.tell("AMOS is still opening. Paste the image again in a moment.", "warning")
            return
        try:
            self.attach_passage(await clipboard_image())
        except AmosError as error:
            self._amos.tell(str(error), "warning")

    def action_quit_if_empty(self) -> None:
        if not (self.editor.buffer.content or self.searching):
            self._amos.app.action_leave()

    def action_drop(self) -> None:
        if self._controller:
            self._controller.outbox.drop_held()

    def _continue_line(self) -> bool:
        """Start a new line if a typed backslash is before the cursor. A shell command keeps its backslash."""
        buffer = self.editor.buffer
        start, end = buffer.selection
        if self.searching or start != end or buffer.content[max(0, end - 1) : end] != typed("\\"):
            return False
        buffer.replace(end if buffer.content[:1] == typed("!") else end - 1, end, typed("\n"))
        self.editor.changed()
        return True

    async def _update_popup(self, controller: "ComposerController") -> None:
        """Bring the popup up to date. A key that acts on it can arrive before it reflects the last letter."""
        if self.searching and self.popup.cursor == 0:
            await controller.search()
        elif self.popup.cursor == 0 or not self.popup.offer:
            controller.suggest.now()

    def _take_suggestion(self) -> None:
        offer, chosen, buffer = self.popup.offer, self.popup.current, self.editor.buffer
        if not (self._controller and offer and chosen):
            return
        if self.searching:
            self._controller.save_to_history(self.draft)
            self._show_instead(chosen.draft)
        else:
            buffer.replace(offer.start, buffer.cursor, chosen.draft)
            self.popup.cursor = 0
            self.editor.changed(by_typing=True)

    def _show_instead(self, shown: Draft, aside: Draft | None = None, back: int = 0) -> None:
        self._aside, self._back, self.searching = None, 0, False
        self.editor.load(shown)
        self._aside, self._back, self.searching = aside, back, aside is not None and not back

    def _changed(self, by_typing: bool) -> None:
        controller, content = self._controller, self.editor.buffer.content
        edited, self._seen, self.suggesting = content is not self._seen, content, by_typing
        if not controller:
            return
        if edited and self._back:  # the earlier prompt becomes the draft
            controller.save_to_history(self.draft)
            self._aside, self._back = None, 0
        if edited:
            self.popup.cursor = 0
            controller.draft_changed()
        if not (by_typing or self.searching):
            self.popup.show(None)
        controller.suggest.request()
