"""Turns librdkafka's errors into a cause and a likely fix."""

from collections import deque

from confluent_kafka import KafkaError

from kclone.errors import KcloneError


class Symptoms:
    """A failed request says only "timed out"; the reason came earlier, through the error callback."""

    def __init__(self, side: str, address: str) -> None:
        self._side = side
        self._address = address
        self._recent: deque[KafkaError] = deque(maxlen=20)

    def note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._recent.append(error)

    def explain(self, what: str, error: KafkaError | None = None) -> KcloneError:
        side = self._side
        cause, hint = (
            "no answer in time",
            f"Check --{side}, and that the brokers' advertised addresses are reachable.",
        )
        if error is not None and error.code() > 0 and error.code() != KafkaError.REQUEST_TIMED_OUT:
            cause, hint = error.str(), ""
            if "AUTHORIZATION_FAILED" in error.name():
                hint = f"Grant the {side} user the ACLs that docs/connecting.md lists."
        else:
            seen = " ".join(item.str() for item in self._recent)
            for sign, known_cause, known_hint in _SIGNS:
                if sign in seen:
                    cause, hint = known_cause, known_hint.format(side=side)
                    break
        return KcloneError(f"the {side} cluster at {self._address} {what}: {cause}", hint)


_SIGNS = (
    (
        "Failed to resolve",
        "a host name does not resolve",
        "Check --{side} and the brokers' advertised listeners.",
    ),
    (
        "Connection refused",
        "connection refused",
        "Check the host and port in --{side}, and that the broker is up.",
    ),
    ("Disconnected", "it closed the connection", "Check that --{side} is a Kafka port that takes plaintext."),
)
