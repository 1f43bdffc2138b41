"""The /agent commands."""
