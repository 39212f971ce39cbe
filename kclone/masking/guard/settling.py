"""The rules to paste for a field in which personal data was found."""

from kclone.masking.rules.paths import parse_path
from kclone.model.findings import WHOLE_VALUE

NO_RULE_CAN = "no rule can mask that, so correct the producer or --exclude the topic"


def rule_line(topic: str | None, path: str, action: str) -> tuple[str, ...]:
    """Empty for a place that no rule can name, such as a header's name."""
    try:
        parse_path(path or WHOLE_VALUE)
    except ValueError:
        return ()
    return (f"{topic}:{path or WHOLE_VALUE} {action}",)


def fitting_action(path: str) -> str:
    """For a field of which nothing else is known. Keys and the names of entries must stay distinct."""
    return "hash" if "@key" in path.split(".") else "blank"
