"""The framings other than Confluent's. A record gets Confluent's as it is read, and the target's as it is written."""
