"""Batches to Parquet and back. Only a snapshot's records need this module, whose library is slow to load."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
from pyarrow import compute

from kclone.limits import MAX_DATA_FILE_BYTES
from kclone.model.records import Batch

_HEADER = pyarrow.struct([("name", pyarrow.string()), ("value", pyarrow.binary())])
_COLUMNS = pyarrow.schema(
    [
        pyarrow.field("partition", pyarrow.int32(), nullable=False),
        pyarrow.field("offset", pyarrow.int64(), nullable=False),
        pyarrow.field("timestamp", pyarrow.int64(), nullable=False),
        ("key", pyarrow.binary()),
        ("value", pyarrow.binary()),
        ("headers", pyarrow.list_(_HEADER)),
    ]
)
_ROW_GROUP_BYTES = 1 << 20
_RECORD_BYTES = 200  # that Python adds to each
# Arrow's own allocator keeps what it has freed, which would double a worker's memory.
pyarrow.set_memory_pool(pyarrow.system_memory_pool())


class ParquetBuffer:
    """One data file, built in memory."""

    def __init__(self) -> None:
        self._stream = pyarrow.BufferOutputStream()
        self._writer = pyarrow.parquet.ParquetWriter(
            self._stream,
            _COLUMNS,
            compression="zstd",
            use_dictionary=False,
            write_statistics=["partition", "offset", "timestamp"],
        )
        self._waiting: list[pyarrow.RecordBatch] = []
        self._waiting_bytes = self.size = 0
        # Compression runs beside the masking, as a Kafka producer's does.
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def add(self, batch: Batch) -> None:
        self._waiting.append(pyarrow.record_batch(list(vars(batch).values()), schema=_COLUMNS))
        self._waiting_bytes += self._waiting[-1].get_total_buffer_size()
        if self._waiting_bytes > _ROW_GROUP_BYTES:
            self._write_row_group()

    def _write_row_group(self) -> None:
        self._await_write()
        if self._waiting:
            self._writing = self._thread.submit(self._writer.write_table, pyarrow.Table.from_batches(self._waiting))
        self._waiting, self._waiting_bytes = [], 0

    def _await_write(self) -> None:
        if self._writing:
            self._writing.result()
        self.size = self._stream.tell()

    def finish(self) -> bytes:
        self._write_row_group()
        self._await_write()
        self._thread.shutdown()
        self._writer.close()
        return bytes(self._stream.getvalue().to_pybytes())


def read_batches(content: bytes, most_records: int) -> Iterator[Batch]:
    """Raises ValueError if it is not a data file."""
    with _as_value_errors():
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        for number in range(file.num_row_groups):
            yield from map(_as_batch, _row_group(file, number).to_batches(most_records))


def read_some(content: bytes, partition: int, start: int, most_bytes: int) -> Batch:
    """The partition's next records from that offset on, of about that size in memory. Empty if it has no more."""
    with _as_value_errors():
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        for number in range(file.num_row_groups):
            partitions, offsets = (file.metadata.row_group(number).column(at).statistics for at in (0, 1))
            if partitions and offsets and not (partitions.min <= partition <= partitions.max and start <= offsets.max):
                continue
            rows = _row_group(file, number)
            is_wanted = compute.and_(compute.equal(rows[0], partition), compute.greater_equal(rows[1], start))
            if rows := rows.filter(is_wanted):
                count = max(1, most_bytes * len(rows) // (rows.nbytes + _RECORD_BYTES * len(rows)))
                return _as_batch(rows.slice(0, count).combine_chunks().to_batches()[0])
    return Batch.of(())


@contextlib.contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError):
        raise ValueError from None


def _row_group(file: pyarrow.parquet.ParquetFile, number: int) -> pyarrow.Table:
    if file.schema_arrow != _COLUMNS or file.metadata.row_group(number).total_byte_size > MAX_DATA_FILE_BYTES:
        raise ValueError
    return file.read_row_group(number, use_threads=False)


def _as_batch(rows: pyarrow.RecordBatch) -> Batch:
    batch = Batch(*(column.to_pylist() for column in rows.columns))
    if any(batch.headers):
        batch.headers = [found and [tuple(item.values()) for item in found] for found in rows[5].to_pylist()]
    return batch
