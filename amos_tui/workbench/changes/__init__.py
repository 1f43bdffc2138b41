"""Seeing what a session has changed, and going back: diffs, rewind, revert and redo."""
