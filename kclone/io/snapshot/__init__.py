"""Snapshots: a folder of Parquet files and a manifest, on a disk or in an object store."""
