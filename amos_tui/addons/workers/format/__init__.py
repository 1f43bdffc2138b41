"""The `.agent` file: reading, checking and rewriting it. Nothing here runs anything."""
