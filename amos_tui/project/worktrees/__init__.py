"""Git worktrees for sessions: making one, and merging or discarding its work."""
