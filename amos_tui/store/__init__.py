"""The SQLite store, and the only package with SQL.

Each module holds plain functions of a connection, run through `Store.read` or `write`.
"""
