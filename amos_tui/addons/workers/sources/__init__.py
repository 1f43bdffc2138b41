"""The private material that grounds a worker: binding it, checking it and reading it. Nothing here writes to it."""
