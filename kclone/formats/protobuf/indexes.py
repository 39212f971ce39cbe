"""Message indexes: which of a file's messages a record holds.

Writers disagree about map entries. Python's serializer counts them among a message's nested types; Java's counts
only those that the registered text spells out.
"""

from collections.abc import Sequence

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto

from kclone.errors import Reason, Rejected
from kclone.formats.varint import read_long
from kclone.limits import MAX_DEPTH


def read_indexes(framed: bytes, position: int) -> tuple[tuple[int, ...], int]:
    indexes = []
    try:
        count, position = read_long(framed, position)
        if not 0 <= count <= MAX_DEPTH:
            raise ValueError
        for _ in range(count):
            index, position = read_long(framed, position)
            indexes.append(index)
    except (IndexError, ValueError):
        raise Rejected(Reason.BAD_MESSAGE_INDEX) from None
    return tuple(indexes) or (0,), position


def message_name(file: FileDescriptorProto, indexes: tuple[int, ...]) -> str:
    names = {name for counts_entries in (True, False) if (name := _follow(file, indexes, counts_entries))}
    if len(names) != 1:
        raise Rejected(Reason.AMBIGUOUS_MESSAGE_INDEX if names else Reason.BAD_MESSAGE_INDEX)
    return names.pop()


def _follow(file: FileDescriptorProto, indexes: tuple[int, ...], counts_entries: bool) -> str | None:
    from_text = file.HasField("source_code_info")
    names = [file.package] if file.package else []
    level: Sequence[DescriptorProto] = file.message_type
    for index in indexes:
        if not counts_entries and from_text:
            # The compiler's marker stays on the entries that the text spells out.
            level = [m for m in level if not m.options.map_entry or m.options.no_standard_descriptor_accessor]
        if not 0 <= index < len(level) or level[index].options.map_entry:
            return None
        names.append(level[index].name)
        level = level[index].nested_type
    return ".".join(names)
