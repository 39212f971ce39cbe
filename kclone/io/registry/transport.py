"""HTTP to a registry: time-outs, bounded retries, and errors that say which side failed and why."""

import json
import math
import re
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from kclone.errors import KcloneError, UsageError
from kclone.io.registry.access import RegistryAccess, http_client, is_apicurios_own
from kclone.io.retries import RetriableError, retry

REQUEST_SECONDS = 10
RETRY_SECONDS = 20
_LONGEST_ASKED_WAIT = 300
_SCHEMA_BY_ID = re.compile(r"/schemas/ids/[0-9]+$")
T = TypeVar("T")
_OVERLAP_SECONDS = 2
_RETRIED = (408, 429, 500, 502, 503, 504)


class RegistryRefusal(KcloneError):
    """The registry understood the request and said no."""

    def __init__(self, message: str, status: int, detail: str, code: object = None) -> None:
        super().__init__(message, "Check the registry's log, and this user's permissions.")
        self.status, self.detail, self.code = status, detail, code


class Transport:
    def __init__(self, side: str, access: RegistryAccess) -> None:
        self.side = side
        urls = [self._parse(url.strip()) for url in re.split(r",(?=\s*https?://)", access.url.rstrip(", "))]
        self._addresses = deque(str(url.copy_with(userinfo=b"", query=None)).rstrip("/") for url in urls)
        self.address = self._addresses[0]
        self._http = http_client(side, access, urls[0], REQUEST_SECONDS)
        self._media = "application/json" if is_apicurios_own(self.address) else "application/vnd.schemaregistry.v1+json"

    def _parse(self, url: str) -> httpx.URL:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        # An @ further on is a password with a raw / or # in it, which would be printed as part of the address.
        if parsed.scheme not in ("http", "https") or not parsed.host or "@" in str(parsed.copy_with(userinfo=b"")):
            raise UsageError(
                f"--{self.side}-registry is not a URL",
                "Write it as https://host:8081, with any password in basic.auth.user.info.",
            )
        return parsed

    def close(self) -> None:
        self._http.close()

    def call(self, path: str, body: Any = None, timeout: float | None = None, **query: Any) -> Any:
        """GETs, or POSTs the body. Returns the reply's JSON, or None for 404."""
        if body is None:
            return self._answer(self._request("GET", path, None, {}, timeout, query))
        headers = {"Content-Type": self._media}
        return self._answer(self._request("POST", path, json.dumps(body).encode(), headers, timeout, query))

    def send(
        self, method: str, path: str, content: bytes | None, headers: dict[str, str], **query: Any
    ) -> httpx.Response:
        """For a request or a reply that is not JSON. It raises unless that succeeds."""
        response = self._request(method, path, content, headers, None, query)
        if not response.is_success:
            self._answer(response, may_be_absent=False)
        return response

    def text(self, path: str) -> str:
        return self.send("GET", path, None, {"Accept": "*/*"}).content.decode(errors="replace")

    def _request(
        self, method: str, path: str, content: bytes | None, headers: dict[str, str], timeout: float | None, query: Any
    ) -> httpx.Response:
        """After a failure it tries the next of the registry's addresses."""

        def ask(_: float) -> httpx.Response:
            try:
                response = self._http.request(
                    method, self._addresses[0] + path, params=query, content=content, headers=headers
                )
            except httpx.RequestError as error:
                self._addresses.rotate(-1)
                raise RetriableError.of(self._unreachable(error)) from None
            if response.status_code not in _RETRIED:
                return response
            self._addresses.rotate(-1)
            failure = RetriableError.of(
                self._failed(f"keeps answering HTTP {response.status_code}", "Check its health, then run again.")
            )
            if (asked := response.headers.get("Retry-After", "")).isdecimal() and int(asked):
                # A registry that says when to come back is up, and is worth waiting for.
                failure.wait, failure.timeout = int(asked), min(max(RETRY_SECONDS, 3 * int(asked)), _LONGEST_ASKED_WAIT)
            raise failure

        for_the_others = (len(self._addresses) - 1) * (REQUEST_SECONDS + 1)
        return retry(ask, (timeout or RETRY_SECONDS) + for_the_others, pause=0.2, longest_pause=4)

    def not_a_registry(self) -> KcloneError:
        return self._failed(
            "does not answer like a Schema Registry",
            f"Check the port and path in --{self.side}-registry; Apicurio's ends in /apis/ccompat/v7 or v6, "
            "or for its own framing in /apis/registry/v2 or v3.",
        )

    def _answer(self, response: httpx.Response, may_be_absent: bool = True) -> Any:
        status = response.status_code
        # A missing schema rejects records for good, so a proxy's error page must not pass for that answer.
        if status == 404 and may_be_absent and not _SCHEMA_BY_ID.search(response.request.url.path):
            return None
        if status == 401:
            raise self._failed(
                "refused the credentials (HTTP 401)",
                f"Check basic.auth.user.info or bearer.auth in --{self.side}-config.",
            )
        try:
            reply = response.json()
        except ValueError:
            if status != 403:
                raise self.not_a_registry() from None
            reply = None
        if status == 404 and may_be_absent:
            return None
        if response.is_success:
            if reply is None:
                raise self.not_a_registry()
            return reply
        detail = (
            " ".join(str(reply.get("message") or reply.get("title", "")).split())[:300]
            if isinstance(reply, dict)
            else ""
        )
        detail = "this user lacks the permission" if status == 403 else detail
        request = f"{response.request.method} {response.request.url.path}"
        code = reply.get("name") or reply.get("error_code") if isinstance(reply, dict) else None
        raise RegistryRefusal(
            f"the {self.side} registry refused {request} (HTTP {status}): {detail}", status, detail, code
        )

    def _unreachable(self, error: httpx.RequestError) -> KcloneError:
        hint = f"Check --{self.side}-registry, and that the registry is up and reachable from here."
        if isinstance(error, httpx.TimeoutException):
            return self._failed(f"did not answer within {REQUEST_SECONDS} seconds", hint)
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return self._failed(
                "has a certificate that is not trusted",
                "Check the host name, and schema.registry.ssl.truststore.location.",
            )
        if "ALERT" in str(error):
            return self._failed(
                "wants a client certificate that it trusts", "Check schema.registry.ssl.keystore.location."
            )
        if isinstance(error, httpx.ConnectError):
            return self._failed(f"cannot be reached ({error})", hint)
        return self._failed("dropped the connection", "Check whether it expects https, and its health.")

    def _failed(self, what: str, hint: str) -> KcloneError:
        return KcloneError(f"the {self.side} registry at {self.address} {what}", hint)


class _Overlap(RetriableError):
    pass


def despite_overlaps(write: Callable[[], T]) -> T:
    """Apicurio answers 409 not only to an incompatible schema, but also to a write that overlaps another; or 404."""

    def attempt(elapsed: float) -> T:
        try:
            return write()
        except RegistryRefusal as refusal:
            raise _Overlap("") if refusal.status in (404, 409) and elapsed < _OVERLAP_SECONDS else refusal from None

    return retry(attempt, math.inf, longest_pause=1, only=_Overlap)
