"""One side's client.properties and -X settings. A value may be a secret, so no message here quotes one."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from kclone.config.files import read_text
from kclone.config.variables import expand
from kclone.errors import UsageError

_KEY = re.compile(r"[a-z]+[0-9]?(\.[a-z0-9_][a-z0-9_-]*)+|acks|retries|debug|partitioner|log_level")
# Glue's serializer has settings with no dots.
GLUE_KEYS = (
    *("region", "endpoint", "compression", "assumerolearn", "assumerolesessionname", "dataformat", "compatibility"),
    *("schemaautoregistrationenabled", "schemaname", "schemanamegenerationclass", "avrorecordtype", "description"),
    *("protobufmessagetype", "secondarydeserializer", "timetolivemillis", "cachesize", "useragentapp", "proxyurl"),
)


@dataclass(frozen=True)
class Property:
    key: str
    written: str = field(repr=False)
    where: str
    folder: Path

    @property
    def value(self) -> str:
        return self.expanded(self.written)

    @property
    def path(self) -> Path:
        return self.folder / Path(self.value).expanduser()

    def expanded(self, text: str) -> str:
        if re.fullmatch(r"\{\{\s*\w+\s*\}\}(:\{\{\s*\w+\s*\}\})?", text):
            raise self.refused("still holds its {{ placeholder }}", "Put the real value in its place.")
        return expand(text, self.where, self.folder)

    def refused(self, why: str, hint: str = "") -> UsageError:
        return UsageError(f"{self.where}: {self.key} {why}", hint)


class Properties(dict[str, Property]):
    def take(self, *keys: str) -> str:
        """Removes them all, and gives the value of the first that is set."""
        found = [self.pop(key) for key in keys if key in self]
        return found[0].value if found else ""

    def take_prefixed(self, prefix: str) -> "Properties":
        return Properties({key.removeprefix(prefix): self.pop(key) for key in list(self) if key.startswith(prefix)})


def read_properties(side: str, file: Path | None, overrides: tuple[str, ...]) -> Properties:
    properties = Properties()

    def add(key: str, value: str, where: str, folder: Path) -> None:
        key = key.strip().lstrip("\ufeff").lower()
        if not _KEY.fullmatch(key) and key not in GLUE_KEYS:
            hint = "A value that goes on over several lines needs a \\ as the last character of each but the last."
            raise UsageError(f"{where}: expected a setting, as in security.protocol=SASL_SSL", hint)
        properties[key] = Property(key, value.strip(), where, folder)

    if file:
        import javaproperties  # slow to load

        line = 1
        try:
            for element in javaproperties.parse(read_text(file, f"--{side}-config file")):
                if isinstance(element, javaproperties.KeyValue):
                    add(element.key, element.value, f"{file}:{line}", file.parent)
                line += len(element.source.splitlines())
        except javaproperties.InvalidUEscapeError:
            raise UsageError(f"{file}:{line}: a backslash starts an escape", "Write a backslash as two.") from None
    for override in overrides:
        if override.lower().startswith(f"{side}."):
            key, _, value = override.removeprefix(override[: len(side) + 1]).partition("=")
            add(key, value, f"-X {side}", Path())
    return properties
