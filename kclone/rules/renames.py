"""Finds the fields that a schema's versions declare to be one field under several names."""

from collections.abc import Iterable, Iterator

from kclone.fields import Field, Node
from kclone.rules.cursor import Renames


def all_fields(roots: Iterable[Node]) -> Iterator[Field]:
    pending = list(roots)
    seen = set(pending)
    while pending:
        node = pending.pop()
        yield from node.fields
        for inner in (*node.branches, node.items, *(field.node for field in node.fields)):
            if inner and inner not in seen:
                seen.add(inner)
                pending.append(inner)


def find_renames(roots: Iterable[Node]) -> Renames:
    groups: dict[str, tuple[frozenset[str], frozenset[str]]] = {}
    for field in all_fields(roots):
        identities, names = frozenset(field.identities), field.aliases | {field.name}
        for identity in field.identities:
            known_identities, known_names = groups.get(identity, (identities, names))
            identities, names = identities | known_identities, names | known_names
        groups.update(dict.fromkeys(identities, (identities, names)))
    # Names that never changed are kept too: a version that turns up later may rename them.
    return {identity: names for identity, (_, names) in groups.items()}
