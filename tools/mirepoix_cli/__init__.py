"""The `mirepoix` command. Each command imports what it needs, so that start-up is quick."""
