"""AWS Glue's registry. Its serializer names a schema after the topic, so the subject T-value is the schema T."""

import functools
import re
from typing import Any, ClassVar
from uuid import UUID

from kclone.errors import KcloneError, UsageError, require_extra
from kclone.io.aws import aws_session
from kclone.io.registry.access import RegistryAccess
from kclone.io.registry.transport import REQUEST_SECONDS, RegistryRefusal
from kclone.io.registry.vendor import VendorRegistry
from kclone.io.retries import RetriableError, poll, retry
from kclone.masking.framings.glue import GlueFraming
from kclone.masking.framings.reframer import Codecs, Framing
from kclone.model.records import Part
from kclone.model.schemas import VENDOR_IDS, Schema, SchemaLocation, Version

_URL = re.compile(r"(?i:glue)://([a-z0-9-]+)/([\w$#.-]+)/?")
_MOST_CHARACTERS = 170_000
_PENDING_SECONDS = 120
_OVERLAP_SECONDS = 60
_ATTEMPTS = 10  # the library backs off between them, as Glue's throttling needs


class GlueRegistry(VendorRegistry):
    # An id is made from a version's UUID, which cannot be had back from it. Verify sends this to its workers.
    version_ids: ClassVar[dict[int, UUID]] = {}

    def __init__(self, side: str, access: RegistryAccess) -> None:
        super().__init__(side)
        if not (parts := _URL.fullmatch(access.url)):
            raise UsageError(
                f"--{side}-registry is not glue://REGION/NAME", "Write it as glue://eu-west-1/default-registry."
            )
        require_extra("AWS Glue", "boto3", "boto3")
        self._region, self._registry, self._settings = parts[1], parts[2], access.glue
        self._describe = functools.cache(lambda name: self._ask("get_schema", SchemaId=self._named(name)))

    @functools.cached_property
    def _client(self) -> Any:
        from botocore.config import Config

        retries = {"mode": "standard", "max_attempts": _ATTEMPTS}
        config = Config(retries=retries, connect_timeout=REQUEST_SECONDS, read_timeout=REQUEST_SECONDS)
        session = aws_session(self._region, self._settings.profile, self._settings.role)
        return session.client("glue", endpoint_url=self._settings.endpoint or None, config=config)

    def _ask(self, operation: str, **arguments: Any) -> Any:
        """None if there is no such thing."""
        return retry(lambda _: self._ask_once(operation, arguments), _OVERLAP_SECONDS, pause=0.1, longest_pause=3)

    def _ask_once(self, operation: str, arguments: dict[str, Any]) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError

        where = f"the {self.side}'s Glue registry {self._registry} in {self._region}"
        try:
            return getattr(self._client, operation)(**arguments)
        except ClientError as error:
            code, action = error.response["Error"].get("Code", ""), f"glue:{error.operation_name}"
            if code == "EntityNotFoundException":
                return None
            if code == "ConcurrentModificationException":  # another client is changing that schema
                raise RetriableError(f"{where} refused {action}: {code}", "Run again.") from None
            if code in ("InvalidInputException", "AlreadyExistsException", "ResourceNumberLimitExceededException"):
                detail = " ".join(str(error.response["Error"].get("Message")).split())[:300]  # about a schema
                raise RegistryRefusal(f"{where} refused {action}: {detail}", 422, detail, code) from None
            hint = "Check the AWS credentials, and the IAM actions that docs/registries.md lists."
            if code == "AccessDeniedException" and "SchemaVersionId" in arguments:
                hint = f'Allow {action} on the resource "*": a request by version id names no registry.'
            raise KcloneError(
                f"{where} refused {action}: {code}", "Run again." if "Throttl" in code else hint
            ) from None
        except (BotoCoreError, ValueError) as error:  # its text may hold a profile's or a proxy's secret
            hint = "Check the region, the AWS credentials and the network."
            raise KcloneError(f"{where} cannot be reached: {type(error).__name__}", hint) from None

    @functools.cached_property
    def address(self) -> str:
        """Its ARN, since two accounts may have registries of one name."""
        if found := self._ask("get_registry", RegistryId={"RegistryName": self._registry}):
            return str(found["RegistryArn"])
        what = f"the {self.side}'s AWS account has no Glue registry {self._registry} in {self._region}"
        raise KcloneError(what, f"Check --{self.side}-registry, or create it.")

    def _reach(self) -> None:
        _ = self.address

    def _named(self, name: str) -> dict[str, str]:
        return {"RegistryName": self._registry, "SchemaName": name}

    def _name_of(self, subject: str) -> str:
        """Some serializers do add -value."""
        name = re.sub(r"[^\w$#.-]", "_", subject, flags=re.ASCII)
        return name.removesuffix("-value") if name.endswith("-value") and not self._describe(name) else name

    def id_of_version(self, version: UUID) -> int | None:
        schema_id = VENDOR_IDS[version.int % len(VENDOR_IDS)]
        if self.version_ids.get(schema_id) == version:
            return self.id_of(schema_id, "")
        found = self._ask("get_schema_version", SchemaVersionId=str(version))
        return self.id_of(self._learn(found["SchemaVersionId"]), "") if found else None

    def version_of(self, schema_id: int) -> UUID:
        return self.version_ids[schema_id]

    def _learn(self, written: str) -> int:
        schema_id = VENDOR_IDS[(version := UUID(written)).int % len(VENDOR_IDS)]
        if self.version_ids.setdefault(schema_id, version) != version:
            raise KcloneError(f"kclone cannot tell the schema version {version} from another", "Copy its topic alone.")
        return schema_id

    def _as_version(self, reply: Any, subject: str) -> Version:
        schema = Schema(reply["DataFormat"], reply["SchemaDefinition"])
        schema_id, is_deleted = self._learn(reply["SchemaVersionId"]), reply.get("Status", "AVAILABLE") != "AVAILABLE"
        known = self._versions.get(schema_id)  # schemas are compared by identity
        return Version(subject, reply["VersionNumber"], schema_id, known.schema if known else schema, is_deleted)

    def _fetch_history(self, subject: str) -> list[Version]:
        """By number, since a list of the versions would lack their definitions."""
        named = self._named(self._name_of(subject))
        described = self._ask("get_schema", SchemaId=named)
        numbers = range(1, described["LatestSchemaVersion"] + 1) if described else ()
        replies = (
            self._ask("get_schema_version", SchemaId=named, SchemaVersionNumber={"VersionNumber": n}) for n in numbers
        )
        return [self._as_version(reply, subject) for reply in replies if reply and reply.get("Status") != "FAILURE"]

    def _fetch_version(self, schema_id: int, subject: str) -> Version | None:
        if subject and (found := next((item for item in self.history(subject) if item.id == schema_id), None)):
            return found
        version = self.version_ids.get(schema_id)
        if not (reply := version and self._ask("get_schema_version", SchemaVersionId=str(version))):
            return None
        registry, _, name = reply["SchemaArn"].partition(":schema/")[2].partition("/")
        if registry != self._registry:  # a UUID is found in any of the account's registries
            return self._as_version(reply, "") if self.side == "source" else None
        return self._as_version(reply, name)

    def id_of(self, named: int | UUID, subject: str) -> int | None:
        if isinstance(named, int) and self._versions.get(named, True) is None:
            del self._versions[named]  # it may be in this subject's history, or its UUID may be known by now
        return super().id_of(named, subject)

    def subjects_of(self, schema_id: int, subject: str) -> list[str]:
        """By default a topic's keys go under the same schema name as its values."""
        found, topic = super().subjects_of(schema_id, subject), subject.rpartition("-")[0]
        if found in ([topic], [f"{topic}-value"]) and self._name_of(f"{topic}-value") == topic:
            if all(item.id != schema_id for item in self.history(f"{topic}-value")):
                del self._histories[f"{topic}-value"]
            return [subject] if subject.endswith("-value") else []
        return found

    def refusal_of(self, schema: Schema) -> str:
        if schema.references:
            return "Glue has no schema references"
        if len(schema.text) > _MOST_CHARACTERS:
            return f"Glue takes no schema of more than {_MOST_CHARACTERS:,} characters"
        if schema.type == "PROTOBUF" and "confluent" in "".join(re.findall(r"import.*|\(\w+", schema.text)):
            return "Glue does not know Confluent's Protobuf imports and options"
        return super().refusal_of(schema)

    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> SchemaLocation | None:
        """A key's schema that is among its topic's own versions is used from there, as the serializer would."""
        found = self._look_up(subject, body)
        return found or (self._look_up(f"{subject[:-4]}-value", body) if subject.endswith("-key") else None)

    def register(self, subject: str, body: dict[str, Any]) -> SchemaLocation:
        return self.look_up(subject, body) or super().register(subject, body)

    def _look_up(self, subject: str, body: dict[str, Any]) -> SchemaLocation | None:
        history = self.history(subject)
        found = next((item for item in history if item.schema.text == body["schema"] and not item.deleted), None)
        if history and not found and history[-1].schema.type == body["schemaType"]:  # Glue may have normalised it
            named = self._named(self._name_of(subject))
            reply = self._ask("get_schema_by_definition", SchemaId=named, SchemaDefinition=body["schema"])
            schema_id = self._learn(reply["SchemaVersionId"]) if reply else None
            found = next((item for item in history if item.id == schema_id and not item.deleted), None)
        return SchemaLocation(found.id, found.number) if found else None

    def compatibility(self, subject: str) -> str | None:
        described = self._describe(self._name_of(subject))
        return str(described["Compatibility"]).replace("_ALL", "_TRANSITIVE") if described else "NONE"

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool:
        """Glue compares two schemas only when one is registered."""
        described = None if version else self._describe(self._name_of(subject))
        return not described or (
            described["DataFormat"] == body["schemaType"] and described["Compatibility"] != "DISABLED"
        )

    def _write(self, subject: str, body: dict[str, Any]) -> int:
        name, definition = self._name_of(subject), {"SchemaDefinition": body["schema"]}
        if not self._ask("get_schema", SchemaId=self._named(name)):
            new = {"SchemaName": name, "DataFormat": body["schemaType"], "Compatibility": "NONE"}
            try:
                reply = self._ask("create_schema", RegistryId={"RegistryName": self._registry}, **new, **definition)
                return self._awaited(reply["SchemaVersionId"])
            except RegistryRefusal as refusal:
                if refusal.code != "AlreadyExistsException":  # another worker was first
                    raise
        return self._awaited(
            self._ask("register_schema_version", SchemaId=self._named(name), **definition)["SchemaVersionId"]
        )

    def _awaited(self, version: str) -> int:
        def status() -> str:
            return str((self._ask("get_schema_version", SchemaVersionId=version) or {}).get("Status", "PENDING"))

        found = poll(status, lambda found: found != "PENDING", _PENDING_SECONDS, longest_pause=3)
        if found == "PENDING":
            raise KcloneError(f"the target's Glue registry still has the version {version} pending", "Run again.")
        if found != "AVAILABLE":
            raise RegistryRefusal("", 409, f"the new version's status is {found}")
        return self._learn(version)

    def framing(self, codecs: Codecs, part: Part) -> Framing:
        return GlueFraming(codecs, part, self, self._settings.compresses)
