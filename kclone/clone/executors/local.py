"""Runs copy tasks in this process, or in worker processes."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

import msgspec

from kclone.clone.executors.remote import serve, work
from kclone.clone.progress import ProgressTracker
from kclone.clone.task import WorkerConfig, run_task
from kclone.errors import KcloneError
from kclone.io.processes import WorkerProcess
from kclone.io.servers import AnySides


def run_locally(config: WorkerConfig, tasks: list[int], tracker: ProgressTracker, servers: AnySides) -> None:
    if config.workers == 1:
        for task in tasks:
            run_task(config, task, tracker, servers)
        return
    processes: list[WorkerProcess] = []

    def supervise(task: int) -> None:
        if not tracker.goes_on:
            return
        processes.append(process := WorkerProcess(_work, task))
        try:
            with contextlib.closing(process), process.noticing_death() as connection:
                connection.send_bytes(msgspec.json.encode(config))
                failure = serve(connection, tracker)
        except KcloneError as error:
            failure = error
        if failure:
            tracker.fail(failure)

    with ThreadPoolExecutor(config.workers) as pool:
        try:
            list(pool.map(supervise, tasks))
        finally:
            for process in processes:
                process.kill()


def _work(connection: Connection, task: int) -> None:
    work(connection, connection.recv_bytes(), task)
