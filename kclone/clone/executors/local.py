"""Runs copy tasks in this process, or in worker processes."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec

from kclone.clone.executors.remote import serve
from kclone.clone.progress import ProgressTracker
from kclone.clone.task import WorkerConfig, run_task
from kclone.errors import worker_died
from kclone.io.servers import AnySides


def run_locally(config: WorkerConfig, tasks: list[int], tracker: ProgressTracker, servers: AnySides) -> None:
    if config.workers == 1:
        for task in tasks:
            run_task(config, task, tracker, servers)
        return
    processes: list[subprocess.Popen[bytes]] = []

    def supervise(task: int) -> None:
        if not tracker.goes_on:
            return
        ours, theirs = multiprocessing.Pipe()
        # Not multiprocessing's Process: that would import the caller's script again, or fork librdkafka's threads.
        command = [sys.executable, "-P", "-m", "kclone.clone.executors.worker", str(theirs.fileno()), str(task)]
        with theirs:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], process_group=0)
        processes.append(process)
        with process, ours:
            try:
                ours.send_bytes(msgspec.json.encode(config))
                failure = serve(ours, tracker)
            except (EOFError, OSError):
                process.kill()
                failure = worker_died(process.wait())
        if failure:
            tracker.fail(failure)

    with ThreadPoolExecutor(config.workers) as pool:
        try:
            list(pool.map(supervise, tasks))
        finally:
            for process in processes:
                process.kill()
