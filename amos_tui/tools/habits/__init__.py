"""Accepting the tool names, argument names and forms that models learnt from other agents.

None costs a token.
"""
