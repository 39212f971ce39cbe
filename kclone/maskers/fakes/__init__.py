"""What `fake` makes. The word lists are frozen, so that no upgrade can change a pseudonym."""
