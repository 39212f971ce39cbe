"""scan finds what to mask; verify checks that it was."""
