"""`python -m tests.testbed up|down`: the testbed, left running in the background."""

import os
import shutil
import signal
import subprocess
import sys
import time

from tests.testbed import jars
from tests.testbed.servers import running, testbed_servers

ENV, RUN, PIDS = jars.HOME / "env", jars.HOME / "run", jars.HOME / "pids"


def live_pids():
    """The recorded processes that are still ours: a pid may have been reused since."""
    recorded = PIDS.read_text().split() if PIDS.exists() else []
    commands = {
        int(pid): subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True).stdout
        for pid in recorded
    }
    return [pid for pid, command in commands.items() if str(jars.HOME / "jars") in command]


def up():
    if not jars.available():
        sys.exit("The testbed needs Java 17 or later and Maven on PATH.")
    if len(live_pids()) != 4 or not ENV.exists():
        down()
        servers = testbed_servers(RUN)
        with running(*servers.values()):
            PIDS.write_text(" ".join(str(server.process.pid) for server in servers.values()))
            ENV.write_text("".join(f"{name}={server.address}\n" for name, server in servers.items()))
            print(ENV.read_text(), end="", flush=True)
            os._exit(0)  # skips the clean-up that a failed start gets
    print(ENV.read_text(), end="")


def down():
    for pid in live_pids():
        os.kill(pid, signal.SIGKILL)
    while live_pids():
        time.sleep(0.1)
    shutil.rmtree(RUN, ignore_errors=True)
    ENV.unlink(missing_ok=True)
    PIDS.unlink(missing_ok=True)


{"up": up, "down": down}[sys.argv[1]]()
