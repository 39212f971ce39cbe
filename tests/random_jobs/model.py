"""What the target should hold after each night. Written from the docs; it imports nothing from kclone."""

import hmac
import re
from dataclasses import dataclass

from tests.random_jobs.job import headers_of, key_of, value_of


@dataclass(frozen=True)
class Permuted:
    """Stands for a result of `permute`, which the model cannot compute."""

    original: str
    is_text: bool

    def __str__(self):
        return f"permute({self.original})"


@dataclass
class Copy:
    key: object
    value: object
    headers: list
    timestamp: int


def masked(action, value, secret):
    if value is None or action == "keep":
        return value
    if isinstance(value, list):
        return [masked(action, item, secret) for item in value]
    if action == "permute":
        return Permuted(str(value), isinstance(value, str))
    if action == "mask":
        return re.sub("[0-9]", "n", value)  # it is only given phone numbers and SSNs
    if length := {"hash": 16, "hash length=24": 24, "hmac": 64}.get(action):
        return hmac.new(secret.encode(), value.encode(), "sha256").hexdigest()[:length]
    return {"redact": "***", "blank": "", "drop": None}[action]


def meets(condition, row):
    value = row[condition.field]
    if condition.operator == ">=":
        return value >= condition.values[0]
    if condition.operator == "<":
        return value < condition.values[0]
    return (value in condition.values) == (condition.operator == "=")


class Model:
    def __init__(self, job):
        self.job = job
        self.source = {role: [] for role in job.topics}  # the committed records
        self.target = {role: [] for role in job.topics}  # the source's records whose copies it should hold
        # By id, a record of each row that the target held and the list has erased since.
        self.needs_tombstone = {role: {} for role in job.topics}
        self.may_have_tombstone = {role: {} for role in job.topics}  # these include rows that were already deleted
        self.in_share = {}  # by customer

    def run(self, night, copied_timestamps):
        """The docs do not say which customers a share takes. So the first run that could copy one decides."""
        for record in night.records:
            if record.transaction in (None, "committed"):
                self.source[record.role].append(record)
        erased = self.erased_ids(night)
        if self.job.share:
            seen = {record.id for record in self.source["customers"] if record.timestamp in copied_timestamps}
            for customer in self.chosen_ids(erased, lambda _: True)["customers"]:
                self.in_share.setdefault(customer, customer in seen)
        chosen = self.chosen_ids(erased, lambda customer: not self.job.share or self.in_share[customer])
        for role, topic in self.job.topics.items():
            if self.job.mode == "replace" and topic.holds_rows:
                self.note_tombstones(role, erased[role])
            earlier = self.target[role] if self.job.mode == "append" else []
            self.target[role] = [record for record in earlier if record.id not in erased[role]]
            self.target[role] += [record for record in self.source[role] if record.id in chosen[role]]

    def erased_ids(self, night):
        """A row is erased if any of its records names an erased parent, even one that the source lacks."""
        erased = {}
        for role, topic in self.job.topics.items():
            if topic.parent:
                erased[role] = {record.id for record in self.source[role] if record.parent in erased[topic.parent]}
            else:
                erased[role] = night.erased if role == "customers" else set()
        return erased

    def chosen_ids(self, erased, is_in_share):
        """A row's last value decides for all of its records."""
        chosen, left_out = {}, {}
        for role, topic in self.job.topics.items():
            last = {record.id: record for record in self.source[role]}
            conditions = [condition for condition in self.job.conditions if condition.role == role]
            lost_parents = left_out[topic.parent] if topic.parent and self.job.linked else set()
            chosen[role] = {
                record.id
                for record in last.values()
                if record.id not in erased[role]
                and record.parent not in lost_parents
                and all(meets(condition, record.row) for condition in conditions)
                and (role != "customers" or is_in_share(record.id))
            }
            left_out[role] = last.keys() - chosen[role]
        return chosen

    def note_tombstones(self, role, erased):
        for row_id, record in {record.id: record for record in self.target[role]}.items():
            if row_id in erased:
                self.may_have_tombstone[role][row_id] = record
                if record.operation != "tombstone":
                    self.needs_tombstone[role][row_id] = record

    def copy_of(self, record):
        topic = self.job.topics[record.role]

        def mask(row):
            return row and {
                item.name: masked(item.action, row.get(item.name), self.job.secret) for item in topic.fields
            }

        row = mask(record.row)
        key = key_of(topic, row)
        if key is not None and topic.key_format == "text" and isinstance(row[topic.key_field], Permuted):
            key = Permuted(row[topic.key_field].original, is_text=True)
        value = "no masked form" if record.garbage else value_of(topic, record, row, mask(record.before))
        old_id = masked(topic.field("id").action, record.old_id, self.job.secret)
        return Copy(key, value, headers_of(topic, record, row, old_id), record.timestamp)
