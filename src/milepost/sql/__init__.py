"""SELECT to plan, expression evaluation, and the one guarded door to DuckDB."""
