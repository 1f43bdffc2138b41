"""The steps from an empty database to today's tables. A released one is never edited."""
