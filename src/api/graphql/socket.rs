//! GraphQL over WebSocket, under the same keys and limits as over HTTP.

use std::sync::Arc;
use std::time::Duration;

use async_graphql::http::ALL_WEBSOCKET_PROTOCOLS;
use async_graphql::parser::types::OperationType;
use async_graphql::{Data, Executor, Request, Response};
use async_graphql_axum::{GraphQLProtocol, GraphQLWebSocket};
use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::request::Parts;
use futures_util::stream::BoxStream;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, Semaphore};

use super::{Prepared, failed, prepare};
use crate::api::access::{Caller, bearer};
use crate::api::wire::{close, close_for, limit_socket};
use crate::api::{App, gate};
use crate::catalogue::error::{Kind, Result, bad_input};
use crate::limits::SUBSCRIPTIONS_PER_SOCKET;

const FORBIDDEN: u16 = 4403;
const INIT_TIMED_OUT: u16 = 4408;

pub async fn upgrade(app: Arc<App>, caller: Caller, mut head: Parts) -> Result<axum::response::Response> {
    let protocol = GraphQLProtocol::from_request_parts(&mut head, &()).await;
    let protocol = protocol.map_err(|_| bad_input("the WebSocket needs the subprotocol graphql-transport-ws"))?;
    let upgrade =
        WebSocketUpgrade::from_request_parts(&mut head, &()).await.map_err(|refusal| bad_input(refusal.body_text()))?;
    let upgrade = limit_socket(upgrade, &app.settings().server).protocols(ALL_WEBSOCKET_PROTOCOLS);
    Ok(upgrade.on_upgrade(move |socket| serve(app, caller, protocol, socket)))
}

/// The keys in an init payload, at its top or under `headers`, in any of the usual spellings.
fn keys_in(payload: &Value) -> impl Iterator<Item = &str> {
    let fields = [payload, &payload["headers"]].into_iter().filter_map(Value::as_object).flatten();
    fields.filter_map(|(name, value)| match name.to_ascii_lowercase().as_str() {
        "authorization" => bearer(value.as_str()?),
        "x-api-key" | "apikey" | "key" => value.as_str(),
        _ => None,
    })
}

async fn serve(app: Arc<App>, caller: Caller, protocol: GraphQLProtocol, socket: WebSocket) {
    let (mut sink, frames) = socket.split();
    let farewell: Arc<Mutex<Option<Message>>> = Arc::default();
    let admitted = Arc::new(Notify::new());
    let on_init = {
        let (app, farewell, admitted, in_headers) =
            (app.clone(), farewell.clone(), admitted.clone(), caller.credential);
        move |payload: Value| {
            let verdict = app.access.may_read(app.access.credential(keys_in(&payload)).max(in_headers));
            match &verdict {
                Ok(()) => admitted.notify_one(),
                Err(refusal) => *farewell.lock() = Some(close(FORBIDDEN, &refusal.message)),
            }
            std::future::ready(verdict.map(|()| Data::default()).map_err(async_graphql::Error::from))
        }
    };
    let frames = frames.inspect(|frame| {
        if let Err(error) = frame {
            *farewell.lock() = Some(close_for(error, &app.settings().server));
        }
    });
    // async-graphql's close frames can be too long to send, and have no code for a wrong key.
    let outgoing = (&mut sink).with(|message: Message| {
        std::future::ready(Ok::<_, axum::Error>(match message {
            Message::Close(Some(frame)) => farewell.lock().take().unwrap_or_else(|| close(frame.code, &frame.reason)),
            other => other,
        }))
    });
    let executor =
        SocketExecutor { app: app.clone(), caller, places: Arc::new(Semaphore::new(SUBSCRIPTIONS_PER_SOCKET)) };
    let init_overdue = async {
        let patience = Duration::from_millis(app.settings().server.client_timeout_ms.into());
        if tokio::time::timeout(patience, admitted.notified()).await.is_ok() {
            std::future::pending::<()>().await;
        }
    };
    let last_word = tokio::select! {
        () = GraphQLWebSocket::new_with_pair(outgoing, frames, executor, protocol).on_connection_init(on_init).serve() => farewell.lock().take(),
        () = init_overdue => Some(close(INIT_TIMED_OUT, "no connection_init arrived in time")),
        () = app.stop.cancelled() => Some(close(1001, "the server is shutting down")),
    };
    // The peer may be gone already, and then there is no one to tell.
    let _ = sink.send(last_word.unwrap_or(Message::Close(None))).await;
}

#[derive(Clone)]
struct SocketExecutor {
    app: Arc<App>,
    caller: Caller,
    places: Arc<Semaphore>,
}

impl Executor for SocketExecutor {
    async fn execute(&self, request: Request) -> Response {
        self.execute_stream(request, None).next().await.unwrap_or_default()
    }

    fn execute_stream(&self, request: Request, _: Option<Arc<Data>>) -> BoxStream<'static, Response> {
        let Self { app, caller, places } = self.clone();
        let too_many = || {
            Kind::OverLimit.because(format!("the socket is at its limit of {SUBSCRIPTIONS_PER_SOCKET} subscriptions"))
        };
        let place = app.access.count_read(&caller).and_then(|()| places.try_acquire_owned().map_err(|_| too_many()));
        let responses = async_stream::stream! {
            let prepared = match &place {
                Ok(_) => prepare(&app, caller, request).await,
                Err(refusal) => Err(refusal.clone().into()),
            };
            match prepared {
                Err(error) => yield failed(error),
                Ok(Prepared { request, kind: Some(OperationType::Subscription), scope }) => {
                    for await response in app.graphql.schema.execute_stream(request) {
                        yield scope.finish(response);
                    }
                }
                Ok(prepared) => {
                    let response = match app.request_places.try_acquire() {
                        Ok(_place) => prepared.execute().await,
                        Err(_) => failed(gate::overloaded()),
                    };
                    yield response;
                }
            }
        };
        responses.boxed()
    }
}
