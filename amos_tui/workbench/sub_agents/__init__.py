"""What a sub-agent runs with, and how several share the files."""
