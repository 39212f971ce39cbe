"""Ways to write a text so that a plain search misses it."""

import base64
import gzip
import json
from urllib.parse import quote


def as_base64(data):
    return base64.b64encode(data).decode()


FORMS = {
    "plain": lambda text: f"Ask {text}, please",
    "upper case": lambda text: text.upper(),
    "percent": lambda text: f"/find?q={quote(text, safe='')}&page=2",
    "base64": lambda text: f"ref/{as_base64(f'to {text}'.encode())}",
    "base64 for URLs": lambda text: base64.urlsafe_b64encode(f"~~~? {text}".encode()).decode().rstrip("="),
    "gzip": lambda text: as_base64(gzip.compress(f"to {text}".encode())),
    "all three": lambda text: quote(as_base64(gzip.compress(json.dumps({"to": text}).encode())), safe=""),
    "entities": lambda text: "".join(f"&#{ord(it)};" if it != " " else "&nbsp;" for it in text),
    "in Chinese": lambda text: f"客户{text}来电",
    "escapes": lambda text: "".join(f"\\u{ord(character):04x}" for character in text),
}
