"""Runs calls of the Python agent0 SDK for `sdks.js`.

Usage: driver.py CONFIGURATION ALLOWED_URL...

Each line of input is a call, as `{"method", "args"}` with the TypeScript SDK's arguments.
Each line of output has its `result` or `error`, and the connections that were `refused`.
"""

import dataclasses
import json
import sys
from typing import Any
from urllib.parse import urlsplit


def fence_in(urls: list[str]) -> list[str]:
    """Refuses to look up or connect to any other address. Returns a list that collects those."""
    allowed = {urlsplit(url).netloc for url in urls}
    if not all(address.startswith("127.0.0.1:") for address in allowed):
        raise ValueError(f"not all on loopback: {allowed}")
    refused: list[str] = []

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            address = args[:2]
        elif event in ("socket.connect", "socket.sendto"):
            address = args[1][:2]
        else:
            return
        target = ":".join(map(str, address))
        if target not in allowed:
            refused.append(target)
            raise PermissionError(f"the connection to {target} is not allowed")

    sys.addaudithook(audit)
    return refused


def connect(configuration: dict[str, Any]) -> Any:
    # Imported here, so that the fence also covers whatever the import does.
    from agent0_sdk import SDK

    for name in ("overrideRpcUrls", "subgraphOverrides", "registryOverrides"):
        configuration[name] = {int(chain): value for chain, value in configuration[name].items()}
    return SDK(**configuration)


def call(sdk: Any, method: str, args: list[Any]) -> Any:
    if method != "searchFeedback":
        return getattr(sdk, method)(*args)
    keywords = {name: value for group in args for name, value in group.items()}
    return sdk.searchFeedback(include_revoked=keywords.pop("includeRevoked", False), **keywords)


def main() -> None:
    refused = fence_in(sys.argv[2:])
    sdk = connect(json.loads(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"result": call(sdk, request["method"], request["args"])}
        except Exception as error:  # noqa: BLE001 - the caller decides whether it was expected
            answer = {"error": repr(error)}
        print(json.dumps({**answer, "refused": refused}, default=dataclasses.asdict), flush=True)
        refused.clear()


if __name__ == "__main__":
    main()
