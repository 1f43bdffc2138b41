"""A module for each feature. `amos_tui.wiring` lists them."""
