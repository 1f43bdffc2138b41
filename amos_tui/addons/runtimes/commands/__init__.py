"""The /runtime commands."""
