"""The commands that need agents. Each imports its work late, so that `--help` is quick."""
