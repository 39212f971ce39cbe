"""What can go wrong, in words that are safe to print: no message here is built from a record."""

import difflib
import importlib.util
import os
import shlex
import sqlite3
import struct
import sys
import traceback
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

FIX_TEMPORARY_FOLDER = "Set TMPDIR to a folder that this user may write to, and that has free space."
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class KcloneError(Exception):
    """A failure. The message names the cause, and the hint says what to do."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class UsageError(KcloneError):
    """Bad flags, files or rules syntax."""

    exit_code = 2


class Denied(KcloneError):
    """A cluster refused for good, for example because an ACL is missing. Retrying will not help."""


class Halted(KcloneError):
    """The guard has refused to write a record, in the middle of the copy."""

    exit_code = 3


class NeedsSetting(KcloneError):
    """The records can be read in two ways, and only the user knows which is right."""


def printable(error: Exception) -> KcloneError:
    """Turns any exception into one that is safe to print. A library's own text may quote a record."""
    if isinstance(error, KcloneError):
        return error
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_ROOM:
        return KcloneError("there is no room for temporary files", FIX_TEMPORARY_FOLDER)
    if isinstance(error, OSError) and error.errno:
        where = f" ({error.filename})" if error.filename else ""
        what = f"the operating system refused a step: {os.strerror(error.errno)}{where}"
        return KcloneError(what, "Check this user's permissions and limits, and the free disk space.")
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return KcloneError(f"internal error: {type(error).__name__} at {places}", "Please report it.")


# fmt: off
class Reason(Enum):
    """Why a record was left out, and what to do about it. The troubleshooting page lists them."""

    NOT_FRAMED = ("not in the Schema Registry's wire format",
        "find the producer that writes these records")
    NOT_JSON = ("neither a JSON document nor in the Schema Registry's wire format",
        "find the producer that writes these records; if an @json rule meets plain text, mask that field whole")
    NOT_ENCODED = ("a rule names @base64 or @gzip, and the value is not in that encoding",
        "correct the path, or mask that field whole")
    GLUE_FRAMING = ("in AWS Glue's framing, and damaged, too large or under a schema that is not found",
        "give --source-registry glue://REGION/NAME, with credentials for the producers' account")
    APICURIO_FRAMING = ("in Apicurio's own framing, and damaged or under a schema that is not found",
        "give --source-registry the address that ends in /apis/registry/v2 or v3")
    SINGLE_OBJECT = ("in Avro's single-object encoding, under a schema that is not given",
        "give --schema TOPIC=FILE.avsc, once for each version")
    UNKNOWN_SCHEMA = ("its schema id is not in the source registry",
        "check that --source-registry is the one that the producers use")
    BAD_SCHEMA = "its schema cannot be parsed", "correct the schema, or exclude the topic"
    BAD_MESSAGE_INDEX = "its Protobuf message index names no message", "check the producer's serializer"
    AMBIGUOUS_MESSAGE_INDEX = ("its Protobuf message index names different messages in Java and in Python",
        "make that message a top-level one, or declare it before any map field")
    UNDECODABLE = ("does not decode under its schema",
        "check --source-registry and any --schema file; else find the producer that writes these records")
    OVER_LIMIT = ("past a limit of nesting, item count, name length or unpacked size",
        "see the limits in docs/guarantees.md")
    WRONG_TYPE = ("a rule met a value that its action cannot take",
        "use an action for that kind of value; for an id, permute takes integers and any text")
    INVALID_RESULT = ("the masked value would be invalid under the schema",
        "choose actions that fit the schema's constraints")
    UNLISTED = "it has a field or header that no rule covers", "add the rules that kclone scan --rules writes"
    UNDECIDED = ("a filter, a link or a when= cannot be decided: its field is unreadable or of another kind",
        "correct the condition or the producer")
    KEY_COLLISION = "masking would merge two entries of a map", "use hash for the keys, or another name for into="
    HIDDEN_FIELD = "a masked Protobuf field holds data in an unexpected encoding", "leave out --keep-unknown-fields"
    UNKNOWN_ANY = ("a rule could reach into a Protobuf Any whose type is in neither the schema nor its imports",
        "import its type in the schema, or name the Any in a rule: drop, blank or keep")
    BAD_HEADER = "a header's name is not UTF-8", "correct the producer that writes that header"
    KEY_HEADER = ("its key is masked, and a Debezium header would repeat the key unmasked",
        "give @header.__debezium.*key.@json.FIELD the action that the key's field has, or drop those headers")
    NULL_KEY = "it has no key, and the target topic is compacted", "give the target topic cleanup.policy=delete"
    TOO_LARGE = "larger than the target accepts", "raise the target topic's max.message.bytes"
    BAD_TIMESTAMP = ("its timestamp is outside what the target topic accepts",
        "raise the target topic's message.timestamp limits")

    def __init__(self, meaning: str, fix: str) -> None:
        self.code, self.meaning, self.fix = self.name.lower().replace("_", "-"), meaning, fix
# fmt: on


class Rejected(Exception):
    """This record cannot be masked or written, and is left out."""

    def __init__(self, reason: Reason, message: str = "") -> None:
        """The message, if given, names a field in the words of a rule or a schema."""
        super().__init__(reason)
        self.reason, self.message = reason, message or reason.meaning


def as_rejection(error: Exception) -> Exception:
    """What to raise for an error met in a record. Only the reason goes on: a library's text may quote the record.

    Damaged bytes make a decoder raise only these few. Anything else is a fault of kclone, a server or the
    machine, and must fail the run, since a rejection leaves the record out for good.
    """
    if isinstance(error, Rejected):
        return Rejected(error.reason, error.message)
    if isinstance(error, RecursionError):
        return Rejected(Reason.OVER_LIMIT)
    is_damage = isinstance(error, ValueError | IndexError | ArithmeticError | EOFError | struct.error)
    # By name, for Protobuf's and msgspec's, which would otherwise load with every command.
    if is_damage or any(kind.__name__ == "DecodeError" for kind in type(error).__mro__):
        return Rejected(Reason.UNDECODABLE)
    return printable(error)


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    by_folded = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.7)
    return f"did you mean {by_folded[close[0]]}?" if close else otherwise


def require_extra(feature: str, module: str, requirement: str) -> None:
    """The hint names the library itself, since kclone is on no package index for pip to look its extras up in."""
    if not importlib.util.find_spec(module):
        pip = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else ["pip", "--python", sys.executable]
        command = shlex.join([*pip, "install", requirement])
        raise UsageError(f"{feature} needs a library that is not installed", f"Install it with: {command}")
