"""Moto, which plays AWS's S3 and Glue."""

import contextlib
import sys
from pathlib import Path

import httpx

from tests.testbed.servers import Server, free_port


class Moto(Server):
    def __init__(self, folder):
        super().__init__(folder)
        port = free_port()
        self.address = f"http://127.0.0.1:{port}"
        self.command = [Path(sys.executable).with_name("moto_server"), "-H", "127.0.0.1", "-p", str(port)]
        self.variables = {
            "AWS_ENDPOINT_URL": self.address,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.address}/moto-api/").is_success
        return False
