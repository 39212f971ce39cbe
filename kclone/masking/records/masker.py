"""Masks whole records. Preflight's dry run and the copy both go through here."""

import functools

from kclone.errors import Reason, Rejected, as_rejection
from kclone.masking.formats.framing import APICURIO_HEADERS, ID_HEADERS, TYPE_HEADERS
from kclone.masking.formats.layers import edit_inside
from kclone.masking.formats.plain import PlainEditor, text_editor
from kclone.masking.records.clear_keys import ClearKeys
from kclone.masking.records.key_headers import KEY_HEADERS, key_header_editor
from kclone.masking.records.payloads import PayloadMasker, Translate, same_id
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import CACHED_PLACES, Actions, Observer
from kclone.model.records import UNREADABLE_HEADERS, Headers, Part, Record

FRAMING_HEADERS = (*ID_HEADERS, *APICURIO_HEADERS["key"], *APICURIO_HEADERS["value"])


class RecordMasker:
    def __init__(
        self, spec: MaskingSpec, secret: bytes, translate: Translate = same_id, observe: Observer | None = None
    ) -> None:
        self.actions = Actions(spec.all_rules, secret, edit_inside, spec.keep_unknown_fields, observe)
        self.spec, self.window_bytes = spec, spec.layout[Part.KEY].window_bytes
        self.parts = {part: PayloadMasker(spec, part, self.actions, translate) for part in spec.layout}
        self._keys, self._values = self.parts[Part.KEY], self.parts[Part.VALUE]
        self._needs_record = self._reads_key = any(rule.masker.reads_record_key or rule.reads for rule in spec.rules)
        self.header_state = spec.start(Part.HEADER)
        self.masks_headers = self.header_state.live
        self.header_editor = functools.lru_cache(CACHED_PLACES)(self._build_header_editor)
        self._clear_keys = ClearKeys(spec)
        self.checks_key_headers = self._clear_keys.is_possible
        # With no registry and no rules, even a header that holds a schema id is only bytes.
        self.reads_headers = bool(spec.schemas.store or spec.all_rules)

    def mask(self, key: bytes | None, value: bytes | None, headers: Headers | None) -> Record:
        """Raises Rejected for a bad record, and KcloneError for whatever is no fault of the record."""
        if headers is UNREADABLE_HEADERS:
            raise Rejected(Reason.BAD_HEADER)
        hits = self.actions.hits
        hits_before = len(hits)
        try:
            if self._needs_record:
                self.begin(key, value, headers)
            if headers and self.reads_headers:
                if self.checks_key_headers:
                    self._clear_keys.check(key, headers)
                if self.masks_headers:
                    headers = [(name, self.mask_header(name, content)) for name, content in headers]
                for name, _ in headers:
                    if name.startswith(FRAMING_HEADERS):
                        key, window = self._keys.opener.split(key) if key else (key, b"")
                        key, headers = self._keys.mask_with_headers(key, headers)
                        return key and key + window, *self._values.mask_with_headers(value, headers)
            if key and key[0] < self._keys.verbatim_from:
                key = self.mask_key(key)
            if value and value[0] < self._values.verbatim_from:
                value = self._values.mask(value)
        except Exception as error:
            del hits[hits_before:]
            raise as_rejection(error) from None
        return key, value, headers

    def begin(self, key: bytes | None, value: bytes | None, headers: Headers | None) -> None:
        """Tells the actions which record they are in."""
        if self._reads_key:
            self.actions.record.key = self._keys.opener.body(key, headers) if key else b""
            self.actions.record.siblings = {}

    def mask_key(self, key: bytes) -> bytes | None:
        inner, window = self._keys.opener.split(key)
        masked = self._keys.mask(inner) if inner[0] < self._keys.verbatim_from else inner
        return masked and masked + window

    def mask_header(self, name: str, content: bytes | None) -> bytes | None:
        edit = self.header_editor(name)
        masked = edit(content) if edit and content else content
        self.actions.record.siblings = {}  # the fields of one header say nothing about the next
        return masked

    def _build_header_editor(self, name: str) -> PlainEditor | None:
        state = self.header_state.entry(name)
        if not state.live or name in TYPE_HEADERS:
            return None
        return (key_header_editor if name in KEY_HEADERS else text_editor)(state, self.actions)
