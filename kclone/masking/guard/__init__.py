"""The guard's checks, as bytes in and findings out. Preflight, the first pass, the copy and verify all use them."""
