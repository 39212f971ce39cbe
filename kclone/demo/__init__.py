"""The demo: two embedded clusters, two in-process registries and a small shop. No Docker, Java or network."""
