"""Stands in front of a registry and demands credentials, as a proxy or a hosted registry does. Also an OAuth server."""

import base64
import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

CLIENT = "Basic " + base64.b64encode(b"nightly:oauth-canary-secret").decode()


def _unsigned_token():
    parts = ({"alg": "none"}, {"sub": "reader", "iat": int(time.time()) - 5, "exp": int(time.time()) + 3600})
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts) + "."


TOKEN = _unsigned_token()


@contextlib.contextmanager
def gateway(registry, authorization=None, certificates=None):
    """With certificates it speaks TLS, and demands a client certificate unless it demands an Authorization."""
    upstream = httpx.Client(verify=False)

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            body, given = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers["Authorization"]
            status, content = 401, b"{}"
            if self.path == "/token" and given == CLIENT:
                status, content = 200, json.dumps({"access_token": TOKEN, "expires_in": 3600}).encode()
            elif self.path != "/token" and given == authorization:
                reply = upstream.request(self.command, registry + self.path, content=body)
                status, content = reply.status_code, reply.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = serve

        def log_message(self, *_):
            pass

    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificates:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
            context.load_cert_chain(certificates / "server.pem")
            context.verify_mode = ssl.CERT_NONE if authorization else ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http{'s' * bool(certificates)}://127.0.0.1:{server.server_port}"
        server.shutdown()
