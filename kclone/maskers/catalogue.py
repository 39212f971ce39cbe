"""Every action by name: kclone's own, then those that installed packages add."""

import dataclasses
import functools
from decimal import Decimal
from importlib.metadata import entry_points
from typing import Any

from kclone.errors import KcloneError, UsageError
from kclone.maskers.coarsening import ROUND, TRUNCATE
from kclone.maskers.declaration import Mask, Masker, Setting
from kclone.maskers.fake import FAKE
from kclone.maskers.hashing import DIGEST, HASH, HMAC
from kclone.maskers.permute import PERMUTE
from kclone.maskers.perturbing import NOISE, SHIFT
from kclone.maskers.replacing import BLANK, DROP, HARMLESS, KEEP, REDACT
from kclone.maskers.scrub import SCRUB
from kclone.maskers.text import MASK, PARTIAL
from kclone.model.fields import READABLE, Kind

BUILT_IN = (
    HASH,
    REDACT,
    DROP,
    KEEP,
    HARMLESS,
    BLANK,
    HMAC,
    DIGEST,
    MASK,
    PARTIAL,
    FAKE,
    PERMUTE,
    SHIFT,
    NOISE,
    TRUNCATE,
    ROUND,
    SCRUB,
)


@functools.cache
def maskers() -> dict[str, Masker]:
    known = {masker.name: masker for masker in BUILT_IN}
    for entry in entry_points(group="kclone.maskers"):
        where, fix = f"the kclone.maskers entry point {entry.value}", "Mend or uninstall its package."
        try:
            masker = entry.load()
        except Exception as error:
            raise UsageError(f"{where} does not load ({type(error).__name__})", fix) from None
        if not isinstance(masker, Masker) or not masker.takes <= READABLE:
            raise UsageError(f"{where} is not a Masker of {', '.join(sorted(READABLE))}", fix)
        if masker.name.lower() in known:
            raise UsageError(f"{where} uses the name {masker.name}, which is taken", fix)
        known[masker.name.lower()] = dataclasses.replace(masker, build=functools.partial(_checked_build, masker))
    return known


def _checked_build(plugin: Masker, setting: Setting) -> Mask:
    """A plugin's mistake fails the run under its own name, and not as a fault of kclone or of a record."""
    fix, is_text = "Mend the package that adds it.", setting.type.kind is Kind.STRING
    try:
        mask = plugin.build(setting)
    except Exception as error:
        raise KcloneError(f"building the action {plugin.name} raised {type(error).__name__}", fix) from None

    def checked(value: Any) -> Any:
        result = mask(value)
        if result is not None and not isinstance(result, str if is_text else int | float | Decimal):
            what = f"the action {plugin.name} returned {type(result).__name__} for a field of kind {setting.type.kind}"
            raise KcloneError(what, fix)
        return result

    return checked
