"""A driver for each external agent, written against `amos_tui.harness`."""
