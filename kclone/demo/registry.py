"""A small in-memory Schema Registry on loopback. It stores and serves schemas, and checks no compatibility."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]
Reply = tuple[int, Any]


def not_found(code: int = 40401) -> Reply:
    return 404, {"error_code": code, "message": "Not found"}


class MemoryRegistry:
    def __init__(self, first_id: int = 1) -> None:
        self._first_id = first_id
        self.schemas: dict[int, Json] = {}
        self.subjects: dict[str, list[int]] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.address = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject: str, request: Json) -> int:
        content = _content(request)
        known = (number for number, stored in self.schemas.items() if stored == content)
        schema_id = next(known, self._first_id + len(self.schemas))
        self.schemas[schema_id] = content
        if schema_id not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(schema_id)
        return schema_id

    def answer(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Reply:
        guids = {self.described(number)["guid"]: number for number in self.schemas}
        match method, *path:
            case "GET", "subjects":
                return 200, list(self.subjects)
            case "POST", "subjects", subject, "versions":
                return 200, self.described(self.register(subject, body))
            case _, "subjects", subject, *_ if subject not in self.subjects:
                return not_found()
            case "GET", "subjects", subject, "versions":
                return 200, [version["version"] for version in self._versions(subject)]
            case "GET", "subjects", subject, "versions", number:
                found = [item for item in self._versions(subject) if number in ("latest", str(item["version"]))]
                return (200, found[-1]) if found else not_found(40402)
            case "POST", "subjects", subject:
                found = [item for item in self._versions(subject) if _content(item) == _content(body)]
                return (200, found[0]) if found else not_found(40403)
            case "GET", "schemas", "ids", number if int(number) in self.schemas:
                return 200, self.described(int(number))
            case "GET", "schemas", "ids", number, "versions":
                versions = (version for subject in self.subjects for version in self._versions(subject))
                return 200, [
                    {key: item[key] for key in ("subject", "version")} for item in versions if item["id"] == int(number)
                ]
            case "GET", "schemas", "guids", guid if guid in guids:
                return 200, self.described(guids[guid])
            case "GET", "schemas", "guids", guid, "ids" if guid in guids:
                return 200, [{"context": ".", "id": guids[guid]}]
        return not_found(40403)

    def described(self, schema_id: int) -> Json:
        guid = uuid.uuid5(uuid.NAMESPACE_URL, f"{self.address}/{schema_id}")
        return self.schemas[schema_id] | {"id": schema_id, "guid": str(guid)}

    def _versions(self, subject: str) -> list[Json]:
        numbered = enumerate(self.subjects[subject], 1)
        return [self.described(schema_id) | {"subject": subject, "version": number} for number, schema_id in numbered]


def _content(request: Json) -> Json:
    parts = ("schema", "schemaType", "references", "metadata", "ruleSet")
    return {part: request[part] for part in parts if request.get(part) and request[part] != "AVRO"}


def _handler_for(registry: MemoryRegistry) -> type[BaseHTTPRequestHandler]:
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def _serve(self) -> None:
            url = urlsplit(self.path)
            path = [unquote(part) for part in url.path.strip("/").split("/")]
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            with lock:
                status, reply = registry.answer(self.command, path, dict(parse_qsl(url.query)), body)
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = _serve

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
