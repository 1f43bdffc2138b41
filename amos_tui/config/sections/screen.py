from pydantic import Field

from amos_tui.config.section import Section

NARROWEST_SIDE, WIDEST_SIDE = 28, 100


class ScreenSettings(Section):
    KEY = "screen"
    side_panes: bool = Field(
        True, description="Whether the side panes show, on a screen of 120 columns or more."
    )
    side_width: int | None = Field(
        None,
        ge=NARROWEST_SIDE,
        le=WIDEST_SIDE,
        description="Their width in columns. Unset: 30% of the screen.",
    )
