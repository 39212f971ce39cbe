"""Picks the engine for a topic."""

from kclone.masking.kernel.engine import engine
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.masker import RecordMasker


def in_batches(records: RecordMasker, secret: bytes) -> BatchMasker:
    if engine() == "python":
        return BatchMasker(records)
    from kclone.masking.kernel.masker import KernelMasker  # it loads only where the kernel was built

    return KernelMasker(records, secret)
