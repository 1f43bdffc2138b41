"""Command-line parsing. Each subcommand imports only the front end that it needs."""
