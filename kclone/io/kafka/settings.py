"""Client settings that need a library: librdkafka's own check of a setting, and tokens for Amazon MSK."""

import re
from dataclasses import dataclass
from typing import Literal

from confluent_kafka import KafkaException, Producer

from kclone.errors import UsageError
from kclone.io.aws import aws_session


def check_setting(key: str, value: str) -> Literal["valid", "invalid", "unknown"]:
    try:
        Producer({key: value, "kclone.end": ""})  # the unknown key stops librdkafka before it builds a client
    except KafkaException as error:
        if named := re.search(r'^(No such)?.*property:? "([^"]*)"', error.args[0].str()):
            return "valid" if named[2] == "kclone.end" else "unknown" if named[1] else "invalid"
    return "invalid"


@dataclass(frozen=True)
class MskTokens:
    """The value of `oauth_cb`. It is data, so that it can be sent to a worker."""

    region: str
    role: str | None
    profile: str | None
    external_id: str | None = None
    sts_region: str | None = None

    def __call__(self, _: str) -> tuple[str, float]:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as Provider
        from botocore.credentials import CredentialProvider

        try:
            given = (value or "" for value in (self.profile, self.role, self.external_id, self.sts_region))
            credentials = CredentialProvider()
            credentials.load = aws_session(self.region, *given).get_credentials
            token, expiry_ms = Provider.generate_auth_token_from_credentials_provider(self.region, credentials)
        except Exception as error:
            raise UsageError(f"AWS gave no MSK token ({type(error).__name__})", "Check the AWS credentials.") from None
        return token, expiry_ms / 1000
