"""The /astra commands."""
