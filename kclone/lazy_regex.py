"""For the patterns that take milliseconds to compile, and that most runs never use."""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __getattr__(self, name: str) -> Any:
        """Python calls this only once for each name."""
        setattr(self, name, found := getattr(re.compile(*self._arguments), name))
        return found


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """It is compiled when one of its methods is first used."""
    return cast(re.Pattern[AnyStr], _Lazy(pattern, flags))
