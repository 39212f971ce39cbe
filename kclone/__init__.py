"""Copy Kafka topics to a test cluster and mask personal data on the way."""
