"""Draws the records of a job: rows that are created, changed and deleted, night after night."""

import itertools

from tests.random_jobs.job import Record
from tests.random_jobs.values import MAKERS, new_id


class History:
    def __init__(self, random, job):
        self.random, self.job = random, job
        self.clock = itertools.count(job.first_timestamp, 7)
        self.rows = {role: {} for role in job.topics}  # by id, the latest; deleted rows stay
        self.changeable = {role: [] for role in job.topics}
        self.versions = dict.fromkeys(job.topics, 1)
        self.partitions = {role: topic.partitions for role, topic in job.topics.items()}

    def night(self, number):
        records = []
        for topic in self.job.topics.values():
            changes_shape = number in (topic.version_2_night, topic.growth_night)
            if number == 0 or changes_shape or self.random.random() < 0.85:
                records += self.batch(topic, number)
        return records

    def batch(self, topic, night):
        """Two halves, between which the schema or the number of partitions may change."""
        if night:
            size = self.random.randint(3, 8)
        else:
            size = self.random.randint(110, 150) if self.job.large else self.random.randint(10, 16)
        records = self.half(topic, size)
        if self.job.transactions and self.random.random() < 0.7:
            records += self.aborted(topic)
        if night == topic.version_2_night:
            self.versions[topic.role] = 2
        if night == topic.growth_night:
            self.partitions[topic.role] += 2
            if topic.holds_rows:
                self.changeable[topic.role] = []  # a row in two partitions has no last value
        return records + self.half(topic, size)

    def half(self, topic, size):
        random, changeable = self.random, self.changeable[topic.role]
        has_updates = topic.holds_rows or topic.role == "customers"
        # The docs do not say how a tombstone is chosen in a topic that does not hold rows.
        has_deletes = topic.holds_rows or (topic.key_field == "id" and not self.job.chooses)
        records = []
        for step in range(size):
            records.append(self.create(topic))
            # An update at each end, so that a sample of schemaless change events has seen `before`.
            if has_updates and step in (0, size - 1):
                records.append(self.update(topic, changeable[-1]))
            elif has_updates and random.random() < 0.4:
                records.append(self.update(topic, random.choice(changeable)))
            elif has_deletes and step and random.random() < 0.2:
                records += self.delete(topic, changeable.pop(random.randrange(len(changeable))))
        # With an erasure list, the header could name an erased row.
        if topic.change_events and not self.job.erases:
            for earlier, record in itertools.pairwise(records):
                if earlier.operation == "tombstone":
                    record.old_id = earlier.id
        if self.job.transactions and random.random() < 0.6:
            for record in records:
                record.transaction = "committed"
        return records

    def record(self, topic, operation, row, before=None):
        role, parent = topic.role, row.get(topic.foreign_key)
        version, partitions = self.versions[role], self.partitions[role]
        return Record(role, operation, dict(row), before, parent, next(self.clock), version, partitions)

    def new_row(self, topic):
        row = {}
        for item in topic.fields:
            if item.kind == "id":
                row[item.name] = new_id(self.random, self.job.id_style)
            elif item.kind == "parent":
                row[item.name] = self.parent_id(topic)
            elif item.nullable and self.random.random() < 0.15:
                row[item.name] = None
            else:
                row[item.name] = MAKERS[item.kind](self.random)
        if "receipt_email" in row and (customer := self.rows["customers"].get(row["customer_id"])):
            row["receipt_email"] = customer["email"]
        return row

    def parent_id(self, topic):
        chance = self.random.random()
        if chance < 0.04:
            return None
        if chance < 0.08:
            return new_id(self.random, self.job.id_style)  # a parent that the source no longer has
        return self.random.choice(list(self.rows[topic.parent]))

    def create(self, topic):
        row = self.new_row(topic)
        self.rows[topic.role][row["id"]] = row
        self.changeable[topic.role].append(row["id"])
        return self.record(topic, "c", row)

    def update(self, topic, row_id):
        before, fresh = self.rows[topic.role][row_id], self.new_row(topic)
        fixed = {"id", "account_no"}
        if not topic.holds_rows:
            fixed.add("country")  # the docs do not say whether a parent is copied if only some of its records are
        if self.job.mode not in ("once", "replace") or self.job.snapshot or self.random.random() < 0.8:
            fixed.add(topic.foreign_key)  # a move to an erased parent erases a row, which only `run` can replace
        row = {name: before[name] if name in fixed or self.random.random() < 0.5 else fresh[name] for name in before}
        self.rows[topic.role][row_id] = row
        return self.record(topic, "u", row, dict(before))

    def delete(self, topic, row_id):
        row, records = self.rows[topic.role][row_id], []
        if topic.change_events:
            # Unless its replica identity is FULL, Postgres gives only the key of a deleted row.
            records.append(self.record(topic, "d", row, self.random.choice((dict(row), {"id": row_id}))))
        return [*records, self.record(topic, "tombstone", row)]

    def aborted(self, topic):
        """A new row, and new values for one that exists. Neither may count."""
        rows = [self.new_row(topic), self.new_row(topic) | {"id": self.changeable[topic.role][-1]}]
        records = [self.record(topic, "c", row) for row in rows]
        for record in records:
            record.transaction = "aborted"
        return records
