"""Run a server, and end its whole process group once it or the proxy is gone, even if the proxy was killed.

usage: python -I -S keeper.py PROXY_PID COMMAND [ARG ...], as the leader of a process group.
"""

import contextlib
import os
import signal
import subprocess
import sys

_GRACE_SECONDS = 1


def keep(proxy: int, command: list[str]) -> None:
    signals: list[int] = []
    # Not SIG_IGN, which the server would inherit.
    signal.signal(signal.SIGTERM, lambda number, frame: signals.append(number))
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"The MCP server cannot be started: {error.strerror}.")
    try:
        # The pipes must close when the server closes them.
        os.close(0)
        os.close(1)
        while os.getppid() == proxy and not signals and server.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(0.1)
        if server.returncode and not signals:
            print(f"The MCP server exited with status {server.returncode}.", file=sys.stderr, flush=True)
        os.killpg(0, signal.SIGTERM)
        server.wait(_GRACE_SECONDS)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
