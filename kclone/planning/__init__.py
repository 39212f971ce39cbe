"""Preflight: Job -> Plan and findings. Nothing here changes anything on either side."""
