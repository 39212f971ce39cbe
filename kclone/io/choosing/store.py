"""The facts about linked topics, in a temporary database, and the queries that choose from them.

It holds only offsets and keyed hashes. Each topic has a table with a row for each record, in the order read. Only
numbers that are chosen here go into the SQL.
"""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator

from kclone.masking.choosing.facts import DELETE, ERASED, FAILS, OUT_OF_RANGE, TOMBSTONE, UNDECIDED, Facts, Paths
from kclone.model.choices import Verdict
from kclone.model.records import Batch

_ROWS_PER_INSERT = 50
_OFFSET_BITS = 46
_ROW_BITS = 40
_ROW_MASK = (1 << _ROW_BITS) - 1
Place = tuple[int, int]  # partition and offset
_LEFT_OUT = OUT_OF_RANGE | FAILS | ERASED


class TopicFacts:
    """In a compacted topic each key is an entity, which is judged by one of its records."""

    def __init__(self, database: sqlite3.Connection, number: int, ends: list[Paths], is_compacted: bool) -> None:
        self._database, self._name, self._ends, self._is_compacted = database, f"t{number:d}", ends, is_compacted
        self._rows, self._flags = 0, 0
        self._made: set[str] = set()
        self._run("CREATE TABLE {t} (place, flags, key" + "".join(f", id{n}" for n in range(len(ends))) + ")")
        self._run("CREATE TABLE {t}_more (n, end_, id)")
        self._run("CREATE TABLE {t}_loose (end_, id, loose)")
        self._run("CREATE TABLE {t}_sightings (n, field)")
        self._run("CREATE TABLE {t}_verdicts (n INTEGER PRIMARY KEY, verdict)")

    def _run(self, sql: str) -> sqlite3.Cursor:
        return self._database.execute(sql.format(t=self._name))

    def add(self, batch: Batch, facts: Facts) -> None:
        places = [n << _OFFSET_BITS | offset for n, offset in zip(batch.partitions, batch.offsets, strict=True)]
        self._insert(zip(places, facts.flags, facts.keys, *facts.ids, strict=True))
        more = ((self._rows + 1 + index, end, digest) for index, end, digest in facts.more_ids)
        self._database.executemany(f"INSERT INTO {self._name}_more VALUES (?, ?, ?)", more)
        self._database.executemany(f"INSERT INTO {self._name}_loose VALUES (?, ?, ?)", facts.loose_ids)
        sightings = ((self._rows + 1 + index, field) for index, field in facts.sightings)
        self._database.executemany(f"INSERT INTO {self._name}_sightings VALUES (?, ?)", sightings)
        self._rows += len(batch)
        for flags in set(facts.flags):
            self._flags |= flags

    def _insert(self, rows: Iterator[tuple[int | None, ...]]) -> None:
        """Many rows to a statement, which takes half the time of one each."""
        width = 3 + len(self._ends)
        marks = f"({', '.join('?' * width)})"
        while values := [*itertools.chain.from_iterable(itertools.islice(rows, _ROWS_PER_INSERT))]:
            statement = f"INSERT INTO {self._name} VALUES {', '.join([marks] * (len(values) // width))}"
            self._database.execute(statement, values)

    def _ids(self, end: Paths, rows: str = "") -> str:
        """A query for `n` and `id`: every id at that end, of those rows or of all."""
        number, name = self._ends.index(end), self._name
        first, more = (f" AND {column} IN ({rows})" * bool(rows) for column in ("rowid", "n"))
        return (
            f"SELECT rowid AS n, id{number} AS id FROM {name} WHERE id{number} NOT NULL{first} "
            f"UNION ALL SELECT n, id FROM {name}_more WHERE end_ = {number}{more}"
        )

    def _is_new(self, table: str) -> bool:
        is_new = table not in self._made
        self._made.add(table)
        return is_new

    def _entities(self) -> str:
        """The table of keys. Each is judged by its last value in range, or by a delete event if it has no other."""
        if self._is_new(table := f"{self._name}_entities"):
            rank = f"(CASE WHEN flags & {TOMBSTONE} THEN 0 WHEN flags & {DELETE} THEN 1 ELSE 2 END)"
            self._run(f"CREATE TABLE {table} (key INTEGER PRIMARY KEY, judged, is_live, is_erased)")
            self._run(
                f"INSERT INTO {table} SELECT key, best & {_ROW_MASK}, best = 2 << {_ROW_BITS} | last, erased "
                f"FROM (SELECT key, MAX({rank} << {_ROW_BITS} | rowid) AS best, MAX(rowid) AS last, "
                f"MAX(flags & {ERASED}) AS erased "
                f"FROM {{t}} WHERE key NOT NULL AND NOT flags & {OUT_OF_RANGE} GROUP BY key)"
            )
        return table

    def _live_rows(self) -> str:
        if self._is_compacted:
            return f"SELECT judged FROM {self._entities()} WHERE is_live"
        return f"SELECT rowid FROM {self._name} WHERE NOT flags & {OUT_OF_RANGE | TOMBSTONE | DELETE}"

    @property
    def _chosen_rows(self) -> str:
        return f"SELECT n FROM {self._name}_verdicts WHERE verdict != {Verdict.UNDECIDED:d}"

    def erase(self, end: Paths, ids: Iterable[int]) -> None:
        """Marks the records that have one of those ids at that end. Call it before `decide`."""
        self._run("CREATE TABLE erased (id INTEGER PRIMARY KEY)")
        self._database.executemany("INSERT OR IGNORE INTO erased VALUES (?)", zip(ids))
        self._erase_naming(end, "erased")
        self._run("DROP TABLE erased")

    def erase_children(self, end: Paths, parent: "TopicFacts", parent_end: Paths) -> None:
        """Likewise, the records that name an erased record of the parent, at any depth of links."""
        if parent._flags & ERASED:
            self._erase_naming(end, parent.erased_ids(parent_end))

    def erased_ids(self, end: Paths) -> str:
        """A query for the ids that are left out because they are erased. Call it after `decide`."""
        ids = self._ids(end, f"SELECT rowid FROM {self._name} WHERE flags & {ERASED}")
        return f"(SELECT id FROM ({ids}) WHERE id IN {self.ids_left_out(end)})"

    def _erase_naming(self, end: Paths, ids: str) -> None:
        naming = f"SELECT n FROM ({self._ids(end)}) WHERE id IN {ids}"
        if self._run(f"UPDATE {{t}} SET flags = flags | {ERASED} WHERE rowid IN ({naming})").rowcount:
            self._flags |= ERASED

    def decide(self, parents: list[tuple[Paths, str]], has_row_keys: bool) -> None:
        """`parents` has each end that names one, with the table of the ids that are left out."""
        run, verdicts = self._run, f"{self._name}_verdicts"
        # 1. Each record alone.
        has_parents = "".join(
            f" AND (id{n} IS NULL OR id{n} NOT IN {gone})" for end, gone in parents for n in [self._ends.index(end)]
        )
        run(
            f"INSERT INTO {verdicts} SELECT rowid, IIF(flags & {UNDECIDED}, {Verdict.UNDECIDED:d}, {Verdict.CHOSEN:d}) "
            f"FROM {{t}} WHERE NOT flags & {_LEFT_OUT}{has_parents}"
        )
        for end, gone in parents:
            lacking = f"SELECT n FROM {{t}}_more WHERE end_ = {self._ends.index(end)} AND id IN {gone}"
            run(f"DELETE FROM {verdicts} WHERE n IN ({lacking})")
        # 2. The records that go with their key.
        if self._is_compacted:
            self._follow_entities()
            return
        if has_row_keys and self._flags & ERASED:
            erased = f"SELECT rowid FROM {{t}} WHERE key IN (SELECT key FROM {{t}} WHERE flags & {ERASED})"
            run(f"DELETE FROM {verdicts} WHERE n IN ({erased})")
        if self._flags & TOMBSTONE:
            self._follow_with_tombstones()

    def _follow_entities(self) -> None:
        run, entities, verdicts = self._run, self._entities(), f"{self._name}_verdicts"
        run("CREATE TABLE {t}_kept (key INTEGER PRIMARY KEY, verdict, latest)")
        run(
            f"INSERT INTO {{t}}_kept SELECT key, verdict, judged * is_live FROM {entities} "
            f"CROSS JOIN {verdicts} ON n = judged WHERE NOT is_erased"
        )
        run(f"DELETE FROM {verdicts} WHERE (SELECT key FROM {{t}} WHERE rowid = n) NOT NULL")
        run(
            f"INSERT INTO {verdicts} SELECT t.rowid, CASE WHEN verdict = {Verdict.UNDECIDED:d} OR flags & {UNDECIDED} "
            f"THEN {Verdict.UNDECIDED:d} WHEN t.rowid = latest THEN {Verdict.LATEST:d} ELSE {Verdict.CHOSEN:d} END "
            f"FROM {{t}} AS t CROSS JOIN {{t}}_kept USING (key) WHERE NOT flags & {OUT_OF_RANGE}"
        )

    def _follow_with_tombstones(self) -> None:
        """A tombstone is copied if a value of its key is. If the range has no such value, it is judged alone."""
        values = f"SELECT key FROM {{t}} WHERE key NOT NULL AND NOT flags & {TOMBSTONE | OUT_OF_RANGE}"
        tombstones = f"FROM {{t}} WHERE flags & {TOMBSTONE} AND NOT flags & {OUT_OF_RANGE | ERASED} AND key IN"
        self._run(f"DELETE FROM {{t}}_verdicts WHERE n IN (SELECT rowid {tombstones} ({values}))")
        chosen = f"{values} AND rowid IN ({self._chosen_rows})"
        self._run(f"INSERT INTO {{t}}_verdicts SELECT rowid, {Verdict.CHOSEN:d} {tombstones} ({chosen})")

    def keep_tombstones(self) -> None:
        """For an increment, whose tombstones may be for the records of earlier ones."""
        kept = f"flags & {TOMBSTONE} AND NOT flags & {OUT_OF_RANGE | ERASED}"
        self._run(f"INSERT OR IGNORE INTO {{t}}_verdicts SELECT rowid, {Verdict.CHOSEN:d} FROM {{t}} WHERE {kept}")

    def all_ids(self, end: Paths, kind: str = "has") -> str:
        """The name of a table of the ids that any record has at that end."""
        if self._is_new(table := f"{self._name}_{kind}{self._ends.index(end)}"):
            self._run(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY)")
            self._run(f"INSERT OR IGNORE INTO {table} SELECT id FROM ({self._ids(end)}) ORDER BY id")
        return table

    def ids_left_out(self, end: Paths) -> str:
        """Likewise, of the ids that are not copied. If a live entity has an id, its former holders do not count."""
        if self._is_new(f"left out {end}"):
            table, chosen = self.all_ids(end, "gone"), self._chosen_rows
            self._run(f"DELETE FROM {table} WHERE id IN (SELECT id FROM ({self._ids(end, chosen)}))")
            if self._is_compacted and self._rows > self.count_live():
                live = self._live_rows()
                self._run(f"INSERT OR IGNORE INTO {table} SELECT id FROM ({self._ids(end, live)}) ORDER BY id")
                self._run(
                    f"DELETE FROM {table} WHERE id IN (SELECT id FROM ({self._ids(end, f'{live} INTERSECT {chosen}')}))"
                )
        return self.all_ids(end, "gone")

    def _count(self, rows: str) -> int:
        return int(self._run(f"SELECT COUNT(*) FROM {rows}").fetchone()[0])

    def count_naming(self, end: Paths, table: str, is_in: bool, only_chosen: bool) -> int:
        """The live records that name an id which is in that table, or is not."""
        rows = self._live_rows() + f" INTERSECT {self._chosen_rows}" * only_chosen
        return self._count(
            f"(SELECT DISTINCT n FROM ({self._ids(end, rows)}) WHERE id {'' if is_in else 'NOT'} IN {table})"
        )

    def count_ids(self, table: str, also_in: Iterable[str] = ()) -> int:
        """The ids of that table; with `also_in`, only those that one of these tables has too."""
        return self._count(f"{table} WHERE {' OR '.join(f'id IN {other}' for other in also_in) or 1}")

    def count_near(self, end: Paths, parent: "TopicFacts", parent_end: Paths) -> int:
        """The ids at that end which the parent has only in another letter case, or with other zeros or spaces."""
        held, theirs = parent.all_ids(parent_end), f"SELECT loose FROM ({parent._loose(parent_end)})"
        changed = f"SELECT id FROM ({self._loose(end)}) WHERE loose IN {held} OR loose IN ({theirs})"
        return self._count(f"{self.all_ids(end)} WHERE id NOT IN {held} AND (id IN ({changed}) OR id IN ({theirs}))")

    def _loose(self, end: Paths) -> str:
        return f"SELECT id, loose FROM {self._name}_loose WHERE end_ = {self._ends.index(end)}"

    def count_disputed(self, end: Paths, gone: str, other_has: str, other_gone: str) -> int:
        """The ids at that end which one parent leaves out and another copies."""
        return self._count(f"{self.all_ids(end)} WHERE id IN {gone} AND id IN {other_has} AND id NOT IN {other_gone}")

    def count_live(self, only_chosen: bool = False) -> int:
        return self._count(f"({self._live_rows()}{f' INTERSECT {self._chosen_rows}' if only_chosen else ''})")

    @property
    def has_tombstones(self) -> bool:
        return bool(self._flags & TOMBSTONE)

    def verdicts(self) -> Iterator[tuple[int, int, int]]:
        """The partition, offset and verdict of each record that is not left out, in that order."""
        rows = "SELECT place, verdict FROM {t}_verdicts CROSS JOIN {t} ON {t}.rowid = n ORDER BY place"
        return ((*divmod(place, 1 << _OFFSET_BITS), verdict) for place, verdict in self._run(rows))

    def erased_places(self) -> Iterator[Place]:
        return self._places(f"flags & {ERASED} AND NOT flags & {OUT_OF_RANGE}")

    def left_out_places(self) -> Iterator[Place]:
        """But for tombstones."""
        return self._places(f"NOT flags & {TOMBSTONE} AND rowid NOT IN (SELECT n FROM {{t}}_verdicts)")

    def undecided_places(self) -> Iterator[Place]:
        return self._places(f"flags & {UNDECIDED}")

    def sighted_places(self, field: int) -> Iterator[Place]:
        """The chosen records in which that searched field has a listed id."""
        sighted = f"SELECT n FROM {{t}}_sightings WHERE field = {field:d} INTERSECT {self._chosen_rows}"
        return self._places(f"rowid IN ({sighted})")

    def _places(self, condition: str) -> Iterator[Place]:
        rows = self._run(f"SELECT place FROM {{t}} WHERE {condition} ORDER BY place")
        return (divmod(place, 1 << _OFFSET_BITS) for place in itertools.chain.from_iterable(rows))
