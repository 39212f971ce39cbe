"""Runs copy tasks as Spark tasks. Spark does the scheduling and the retries.

A task connects back to the driver, and gets its WorkerConfig over that connection, encrypted. So the secret and the
credentials never pass through Spark, which only carries a key that is good for one run.
"""

import contextlib
import functools
import signal
import socket
import threading
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, answer_challenge, deliver_challenge

import msgspec
from cryptography.fernet import Fernet

from kclone.clone.executors.remote import serve, work
from kclone.clone.progress import ProgressTracker
from kclone.clone.task import WorkerConfig
from kclone.errors import KcloneError


def run_on_spark(config: WorkerConfig, tasks: list[int], tracker: ProgressTracker) -> None:
    from pyspark import SparkConf, SparkContext

    key, failures = Fernet.generate_key(), []
    sealed = Fernet(key).encrypt(msgspec.json.encode(config))

    def attend(accepted: socket.socket) -> None:
        with contextlib.suppress(EOFError, OSError, AuthenticationError), Connection(accepted.detach()) as connection:
            deliver_challenge(connection, key)
            answer_challenge(connection, key)
            connection.send_bytes(sealed)
            failures.append(serve(connection, tracker))

    def listen(server: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=attend, args=(server.accept()[0],), daemon=True).start()

    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        active, quiet = SparkContext._active_spark_context, SparkConf().set("spark.ui.showConsoleProgress", "false")
        # A caller's own context is used as it is, and left running.
        with (
            contextlib.nullcontext(active)
            if active
            else SparkContext(config.plan.writing.spark, "kclone", conf=quiet) as spark
        ):
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, on_interrupt)  # Spark's own would cancel the tasks before a checkpoint
            setting = spark.getConf().get
            host = str(setting("spark.driver.host"))
            bound = str(setting("spark.driver.bindAddress", host)), int(setting("spark.kclone.port", "0") or 0)
            with socket.create_server(bound) as server:
                threading.Thread(target=listen, args=(server,), daemon=True).start()
                run = functools.partial(_task, (host, server.getsockname()[1]), key)
                spark.parallelize(tasks, len(tasks)).foreach(run)
    except Exception as error:
        hint = (
            "See Spark's log above, and check that every executor has this version of kclone and can reach the driver."
        )
        gave_up = KcloneError(f"Spark gave up on the run ({type(error).__name__})", hint)
        raise next(filter(None, reversed(failures)), gave_up) from None


def _task(driver: tuple[str, int], key: bytes, task: int) -> None:
    with Client(driver, authkey=key) as connection:
        failure = work(connection, Fernet(key).decrypt(connection.recv_bytes()), task)
    if failure:
        raise RuntimeError(failure.message)
