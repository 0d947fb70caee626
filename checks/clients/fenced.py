"""Runs an installed Python command that can reach one server and start no other program.

Usage: fenced.py ALLOWED_URL COMMAND ARGUMENT...

A command may swallow a refused connection, so that also makes the exit status `REFUSED`.
"""

import runpy
import sys
from typing import Any

from agent0.driver import fence_in

REFUSED = 99
STARTING_EVENTS = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system")


def hide_programs(event: str, args: tuple[Any, ...]) -> None:
    """Another program would be outside the fence, so it is as if none were installed."""
    if event in STARTING_EVENTS:
        raise FileNotFoundError(args[0])


def main() -> None:
    _, allowed_url, *sys.argv = sys.argv
    refused = fence_in([allowed_url])
    sys.addaudithook(hide_programs)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        if refused:
            print(f"refused: {', '.join(refused)}", file=sys.stderr)
            sys.exit(REFUSED)


if __name__ == "__main__":
    main()
