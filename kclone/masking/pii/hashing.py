"""Quick hashes of values, under a key that lasts as long as the process and is never stored."""

import secrets

HASH_KEY = secrets.token_hex(16)


def keyed_hash(text: str) -> int:
    return hash(HASH_KEY + text)
