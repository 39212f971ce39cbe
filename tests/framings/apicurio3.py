"""The part of Apicurio 3's API that its serializers and kclone use. Its server cannot be installed here."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

NOT_FOUND = 404, {"name": "ArtifactNotFoundException", "status": 404, "title": "not found"}


class Apicurio3:
    """Global ids and content ids overlap and differ, as they do in any registry where two artifacts share a schema."""

    def __init__(self, first_id):
        self.first_id, self.versions, self.contents = first_id, [], []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.address = f"http://127.0.0.1:{self.server.server_port}/apis/registry/v3"
        for name in ("one", "two"):
            self.add("default", name, "AVRO", {"content": '"string"'})

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def of(self, group, artifact):
        return [item for item in self.versions if (item["groupId"], item["artifactId"]) == (group, artifact)]

    def add(self, group, artifact, kind, content, may_find=False):
        held = content["content"], content.get("references") or []
        self.contents += [held] * (held not in self.contents)
        content_id, earlier = self.first_id + self.contents.index(held), self.of(group, artifact)
        if may_find and (found := [item for item in earlier if item["contentId"] == content_id]):
            return found[0]
        version = {"groupId": group, "artifactId": artifact, "artifactType": kind, "version": str(len(earlier) + 1)}
        ids = {"globalId": self.first_id + len(self.versions), "contentId": content_id}
        self.versions.append(version | ids | {"state": "ENABLED"})
        return self.versions[-1]

    def content(self, versions, rest):
        if not versions:
            return NOT_FOUND
        text, references = self.contents[versions[-1]["contentId"] - self.first_id]
        return 200, references if rest == ["references"] else text

    def answer(self, method, path, query, body):
        def page(name, items):
            start = int(query.get("offset", 0))
            return 200, {"count": len(items), name: items[start : start + min(int(query.get("limit", 20)), 2)]}

        match method, *path:
            case "GET", "search", what:
                asked = {key: query[key] for key in ("globalId", "contentId") if key in query}
                return page(what, [item for item in self.versions if all(str(item[k]) == v for k, v in asked.items())])
            case "GET", "ids", kind, number, *rest:
                return self.content([item for item in self.versions if item[kind[:-1]] == int(number)], rest)
            case "POST", "groups", group, "artifacts":
                name, kind, may_find = body["artifactId"], body["artifactType"], "FIND" in query.get("ifExists", "")
                if self.of(group, name) and "ifExists" not in query:
                    return 409, {"name": "ArtifactAlreadyExistsException", "status": 409}
                version = self.add(group, name, kind, body["firstVersion"]["content"], may_find)
                return 200, {"artifact": version, "version": version}
            case _, "groups", group, "artifacts", name, "versions", *rest if versions := self.of(group, name):
                if not rest:
                    return page("versions", versions) if method == "GET" else (200, versions[-1])  # a dry run
                named = [item for item in versions if rest[0] in ("branch=latest", item["version"])]
                return self.content(named, rest[1:]) if rest[1:] or not named else (200, named[-1])
        return NOT_FOUND

    def _handler(self):
        lock, answer = threading.Lock(), self.answer

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = list(map(unquote, url.path.strip("/").split("/")[3:]))
                with lock:
                    status, reply = answer(self.command, path, dict(parse_qsl(url.query)), json.loads(body or "{}"))
                content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = serve

            def log_message(self, *_):
                pass

        return Handler
