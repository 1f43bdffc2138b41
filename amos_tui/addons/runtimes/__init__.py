"""Joins the drivers in `harness` to the session: its log, evidence, permissions and ledger."""
