"""Takes out of a plan's description the names of fields that have turned out to be data."""

import re
from dataclasses import replace

from kclone.masking.guard.guard import Guard
from kclone.model.findings import Findings
from kclone.model.report import PlannedTopic


def without_data(summary: PlannedTopic, guard: Guard, findings: Findings) -> PlannedTopic:
    """It changes the topic's findings too."""
    paths = [*(field.path for field in summary.fields), *(path for rule in summary.rules for path in rule.fields)]
    if not (hidden := guard.names_with_data(summary.source, paths)):
        return summary
    any_of_them = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))

    def shown(text: str) -> str:
        return any_of_them.sub(lambda found: hidden[found[0]], text)

    for item in (item for item in findings.all if item.topic == summary.source):
        item.message, item.hint, item.path = shown(item.message), shown(item.hint), shown(item.path)
        item.paths, item.lines_to_add, item.lines_to_keep = (
            tuple(dict.fromkeys(map(shown, texts))) for texts in (item.paths, item.lines_to_add, item.lines_to_keep)
        )
    fields = {shown(field.path): replace(field, path=shown(field.path)) for field in summary.fields}
    rules = [replace(rule, fields=list(dict.fromkeys(map(shown, rule.fields)))) for rule in summary.rules]
    return replace(summary, fields=list(fields.values()), rules=rules)
