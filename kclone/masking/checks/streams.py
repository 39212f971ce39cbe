"""The internal topics of a foreign-key join in Kafka Streams.

Their records wrap the other table's key or value, and a hash of a row, in bytes that no rule can reach. Masking them
would not help either: Streams compares that hash with the row, which masking changes.
"""

import re

from kclone.masking.checks.profile import TopicProfile
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.records import Part

_GENERATED_NAME = re.compile(r"KTABLE-FK-JOIN-SUBSCRIPTION-(?:REGISTRATION|RESPONSE|STATE-STORE)-[0-9]+-")
# A version, whose top bit says that no hash follows; in a subscription, an instruction; the hash; and the rest.
_SUBSCRIPTION = re.compile(rb"(?:[\x00\x01][\x00-\x03].{16}|[\x80\x81][\x00-\x03]).+", re.DOTALL)
_RESPONSE = re.compile(rb"(?:[\x00\x01].{16}|[\x80\x81]).*", re.DOTALL)
# An application may end the name of a topic of its own in the same way, so the values must fit too.
_NAMED_JOINS = {
    "-subscription-registration-topic": _SUBSCRIPTION,
    "-subscription-store-changelog": _SUBSCRIPTION,
    "-subscription-response-topic": _RESPONSE,
}
# Version 1 ends in a partition's number, which makes it plain enough under any name.
_WITH_PARTITION = re.compile(rb"(?:\x01[\x00-\x03](.{16})|\x81[\x00-\x03]).+\x00\x00..", re.DOTALL)
_FIX = "exclude the topic; Streams builds it again when the application is reset and reads the copies of its input"


def check_foreign_key_join(profile: TopicProfile, has_rules: bool, findings: Findings) -> None:
    if has_rules and _is_of_join(profile):
        message = "it is an internal topic of a Kafka Streams foreign-key join, and no rule can reach the keys in it"
        findings.add(Code.FRAMING_UNREAD, message, _FIX, "error")


def _is_of_join(profile: TopicProfile) -> bool:
    topic, found = profile.spec.topic, profile.found[Part.VALUE]
    if _GENERATED_NAME.search(topic):
        return True
    values = [value for _, value, _ in profile.sample.records if value]
    if len(found.decoded) + len(found.unframed) > len(values) / 2:
        return False
    if shape := next((shape for end, shape in _NAMED_JOINS.items() if topic.endswith(end)), None):
        return all(map(shape.fullmatch, values))
    matches = list(map(_WITH_PARTITION.fullmatch, values))
    # The hash differs from row to row. A schema's GUID, which stands in the same place, does not.
    return all(matches) and len({match[1][:-1] for match in matches if match and match[1]}) > 1
