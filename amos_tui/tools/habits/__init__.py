"""What models learnt from other agents: tool names, argument names and forms. None costs a token."""
