"""Sessions for AWS, from its usual credentials."""

from typing import Any


def aws_session(region: str, profile: str = "", role: str = "", external_id: str = "", sts_region: str = "") -> Any:
    """A role is assumed when it is first needed, and again before it expires."""
    import boto3
    import botocore.credentials
    import botocore.session

    session = boto3.Session(profile_name=profile or None, region_name=region)
    if not role:
        return session
    sts, more = session.client("sts", sts_region or region), {"ExternalId": external_id} if external_id else {}
    refresh = botocore.credentials.create_assume_role_refresher(
        sts, {"RoleArn": role, "RoleSessionName": "kclone", **more}
    )
    assumed = botocore.session.Session()
    assumed._credentials = botocore.credentials.DeferredRefreshableCredentials(refresh, "assume-role")
    return boto3.Session(botocore_session=assumed, region_name=region)
