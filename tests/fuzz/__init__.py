"""Coverage-guided fuzzing of the parsers that kclone has of its own."""
