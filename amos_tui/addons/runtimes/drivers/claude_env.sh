# Claude Code sources this before each command. The key is for its own requests alone.
unset ANTHROPIC_API_KEY
