"""The demo's registry, with the behaviour of Confluent's that Apicurio lacks, and faults on demand."""

import json

from kclone.demo.registry import MemoryRegistry, not_found


class RegistryDouble(MemoryRegistry):
    def __init__(self, first_id=1):
        super().__init__(first_id)
        self.requests = []
        self.fault = lambda method, path: None  # may return a reply, or raise to drop the connection
        self.mode = "READWRITE"
        self.soft_deleted = set()  # (subject, version)
        self.page_size, self.has_pages = None, True
        self._server.handle_error = lambda *_: None

    def answer(self, method, path, query, body):
        self.requests.append((method, "/".join(path)))
        if reply := self.fault(method, "/".join(path)):
            return reply
        match method, *path:
            case "GET", "mode", *_:
                return 200, {"mode": self.mode}
            case "GET", "subjects" if self.page_size:
                return 200, list(self.subjects)[int(query.get("offset", 0)) * self.has_pages :][: self.page_size]
            case "GET", "subjects", subject, "versions" if query.get("deleted") != "true" and subject in self.subjects:
                numbers = range(1, len(self.subjects[subject]) + 1)
                live = [number for number in numbers if (subject, number) not in self.soft_deleted]
                return (200, live) if live else not_found()
            case "POST", "subjects", _, "versions" if self.mode != "READWRITE":
                return 422, {"error_code": 42205, "message": "read-only mode"}
        return super().answer(method, path, query, body)

    def texts(self, subject):
        return [json.loads(self.schemas[schema_id]["schema"]) for schema_id in self.subjects[subject]]


class RegistryWithContexts(MemoryRegistry):
    """As Confluent's source has them: ids by context, qualified subjects in replies, and look-ups that stray."""

    def __init__(self, *names):
        super().__init__()
        self.contexts = {name: MemoryRegistry() for name in (".", *names)}
        for context in self.contexts.values():
            context._server.server_close()

    def answer(self, method, path, query, body):
        name, path = (path[1], path[2:]) if path[0] == "contexts" else (".", path)
        if path[0] == "subjects" and path[1:] and path[1].startswith(":."):
            _, name, path[1] = path[1].split(":", 2)
        is_look_up = method == "POST" and len(path) == 2
        for tried in self.contexts if is_look_up and name == "." else [name]:
            status, reply = self.contexts[tried].answer(method, path, query, body)
            if status == 200:
                return status, qualified(reply, "" if tried == "." else f":{tried}:")
        return not_found()


def qualified(reply, qualifier):
    match reply:
        case str():
            return qualifier + reply
        case list():
            return [qualified(item, qualifier) for item in reply]
        case {"subject": subject}:
            return reply | {"subject": qualifier + subject}
    return reply
