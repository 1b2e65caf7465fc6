"""One file a command, with no logic of its own."""
