"""The composer: the input box where the user writes prompts and commands."""
