"""Serves an agent with the official Python A2A SDK, for `a2a-agents.js`.

Usage: a2a_agent.py CARD HEADERS

CARD is the card as JSON, with `ORIGIN` for the server's own address, which is printed.
HEADERS is a JSON object of the headers that every call must have.
Each run of the executor prints a line with its text as JSON.
"""

import json
import socket
import sys

import uvicorn
from a2a.helpers.proto_helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
from google.protobuf.json_format import Parse
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        print(json.dumps(context.get_user_input()), flush=True)
        text = f"Tenant [{context.tenant}] heard: {context.get_user_input()}"
        await event_queue.enqueue_event(new_text_message(text))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        print(json.dumps("cancel"), flush=True)
        raise NotImplementedError


def guarded(app: ASGIApp, login: dict[str, str]) -> ASGIApp:
    """The SDK leaves logins to the application."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        has_login = all(headers.get(name) == value for name, value in login.items())
        is_let_in = scope["method"] == "GET" or has_login
        await (app if is_let_in else PlainTextResponse("Log in", 401))(scope, receive, send)

    return guard


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    card = Parse(sys.argv[1].replace("ORIGIN", origin), AgentCard())
    handler = DefaultRequestHandler(
        Echo(), InMemoryTaskStore(), card, validate_required_extensions=True
    )
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
        Mount("/rest", routes=create_rest_routes(handler, enable_v0_3_compat=True)),
    ]
    app = guarded(Starlette(routes=routes), json.loads(sys.argv[2]))
    print(origin, flush=True)
    uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
