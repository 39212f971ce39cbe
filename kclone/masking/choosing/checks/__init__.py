"""What preflight checks of links, conditions, subsets and erasure lists, on the schemas and the sample."""
