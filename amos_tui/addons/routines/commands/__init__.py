"""The /routine commands."""
