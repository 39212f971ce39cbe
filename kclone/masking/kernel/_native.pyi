from typing import Any

class Kernel:
    def __init__(self, topic: bytes, secret: bytes, words: bytes) -> None: ...
    def mask(
        self, masker: Any, keys: list[Any], values: list[Any], headers: list[Any]
    ) -> tuple[dict[int, int], int, list[tuple[int, int, str]]]: ...
