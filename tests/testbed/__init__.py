"""Real Kafka clusters and registries on loopback, for the tests, the benchmark and `make testbed`."""
