//! GraphQL over WebSocket, under the same keys and limits as over HTTP.

use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use async_graphql::Response;
use async_graphql::parser::types::OperationType;
use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::request::Parts;
use futures_util::stream::{self, AbortHandle, Abortable, BoxStream, SelectAll};
use futures_util::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior};

use super::errors::failed;
use super::request::{Batch, Endpoint, Parameters, Prepared};
use super::socket_messages::{CURRENT_PROTOCOL, Incoming, LEGACY_PROTOCOL, Outgoing};
use super::watching::subscribe;
use crate::api::access::{Caller, bearer};
use crate::api::wire::{close, close_for, limit_socket, parse_body};
use crate::api::{App, gate};
use crate::catalogue::budget::Account;
use crate::catalogue::error::{Kind, Result, bad_input};
use crate::limits::SUBSCRIPTIONS_PER_SOCKET;

const GOING_AWAY: u16 = 1001;
const BAD_MESSAGE: u16 = 4400;
const NOT_INITIALISED: u16 = 4401;
const FORBIDDEN: u16 = 4403;
const INIT_TIMED_OUT: u16 = 4408;
const DUPLICATE_ID: u16 = 4409;
const SECOND_INIT: u16 = 4429;

/// Go on, or close the socket with this frame.
type Step = ControlFlow<Message>;
type Responses = BoxStream<'static, Response>;

pub async fn upgrade(app: Arc<App>, caller: Caller, mut head: Parts) -> Result<axum::response::Response> {
    let upgrade =
        WebSocketUpgrade::from_request_parts(&mut head, &()).await.map_err(|refusal| bad_input(refusal.body_text()))?;
    let upgrade = limit_socket(upgrade, &app.settings().server).protocols([CURRENT_PROTOCOL, LEGACY_PROTOCOL]);
    let protocol = upgrade.selected_protocol();
    let is_legacy = protocol.ok_or_else(|| bad_input("the WebSocket needs the subprotocol graphql-transport-ws"))?
        == LEGACY_PROTOCOL;
    Ok(upgrade.on_upgrade(move |socket| {
        let (operations, running) = Default::default();
        Session { account: app.account(), app, caller, socket, is_legacy, is_admitted: false, operations, running }
            .serve()
    }))
}

struct Session {
    app: Arc<App>,
    caller: Caller,
    account: Account,
    socket: WebSocket,
    is_legacy: bool,
    is_admitted: bool,
    /// An operation makes its next message only when the last has been sent, so nothing queues.
    operations: SelectAll<Abortable<BoxStream<'static, Outgoing>>>,
    running: HashMap<String, AbortHandle>,
}

impl Session {
    async fn serve(mut self) {
        let stop = self.app.stop.clone();
        let last_frame = stop.run_until_cancelled(self.converse()).await;
        // The peer may be gone already, and then there is no one to tell.
        let _ = self.socket.send(last_frame.unwrap_or_else(|| close(GOING_AWAY, "the server is shutting down"))).await;
    }

    /// Gives the frame to close with.
    async fn converse(&mut self) -> Message {
        let patience = Duration::from_millis(self.app.settings().server.client_timeout_ms.into());
        let init_deadline = Instant::now() + patience;
        let mut pings = tokio::time::interval_at(Instant::now() + patience / 2, patience / 2);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let step = tokio::select! {
                frame = self.socket.recv() => self.receive(frame).await,
                Some(message) = self.operations.next() => self.pass_on(message).await,
                _ = pings.tick(), if self.is_admitted => self.send(if self.is_legacy { Outgoing::KeepAlive } else { Outgoing::Ping }).await,
                () = tokio::time::sleep_until(init_deadline), if !self.is_admitted => {
                    Break(close(INIT_TIMED_OUT, "no connection_init arrived in time"))
                }
            };
            if let Break(last_frame) = step {
                return last_frame;
            }
        }
    }

    async fn send(&mut self, message: Outgoing) -> Step {
        let sent = async { self.socket.send(message.into_frame()?).await };
        if sent.await.is_ok() { Continue(()) } else { Break(Message::Close(None)) }
    }

    async fn pass_on(&mut self, message: Outgoing) -> Step {
        message.ended_operation().into_iter().for_each(|id| self.end(id));
        self.send(message).await
    }

    fn end(&mut self, id: &str) {
        if let Some(operation) = self.running.remove(id) {
            operation.abort();
        }
    }

    async fn receive(&mut self, frame: Option<Result<Message, axum::Error>>) -> Step {
        let data = match frame {
            None | Some(Ok(Message::Close(_))) => return Break(Message::Close(None)),
            Some(Err(error)) => return Break(close_for(&error, &self.app.settings().server)),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => return Continue(()),
            Some(Ok(frame)) => frame.into_data(),
        };
        let frame_bytes = data.len();
        let read = move || Incoming::deserialize(parse_body(&data)?).map_err(|error| bad_input(error.to_string()));
        let message =
            if frame_bytes > gate::QUICKLY_PARSED_BYTES { self.app.catalogue.compute(read).await } else { read() };
        match message {
            Err(error) => Break(close(BAD_MESSAGE, &error.message)),
            Ok(Incoming::ConnectionInit { payload }) => self.admit(&payload).await,
            Ok(Incoming::Subscribe { id, payload }) => self.start(id, payload, frame_bytes).await,
            Ok(Incoming::Complete { id }) => self.stop(id).await,
            Ok(Incoming::Ping { payload }) => self.send(Outgoing::Pong { payload }).await,
            Ok(Incoming::Pong) => Continue(()),
            Ok(Incoming::ConnectionTerminate) => Break(Message::Close(None)),
        }
    }

    async fn admit(&mut self, payload: &Value) -> Step {
        if self.is_admitted {
            return Break(close(SECOND_INIT, "Too many initialisation requests"));
        }
        let access = &self.app.access;
        if let Err(refusal) = access.may_read(access.credential(keys_in(payload)).max(self.caller.credential)) {
            if self.is_legacy {
                self.send(Outgoing::ConnectionError { payload: json!({"message": refusal.message}) }).await?;
            }
            return Break(close(FORBIDDEN, &refusal.message));
        }
        self.is_admitted = true;
        self.send(Outgoing::ConnectionAck).await
    }

    async fn start(&mut self, id: String, payload: Value, frame_bytes: usize) -> Step {
        if !self.is_admitted {
            return Break(close(NOT_INITIALISED, "Unauthorized"));
        }
        // The older protocol replaces an operation.
        if self.is_legacy {
            self.end(&id);
        }
        if self.running.contains_key(&id) {
            return Break(close(DUPLICATE_ID, &format!("Subscriber for {id} already exists")));
        }
        if let Err(refusal) = self.check_room() {
            self.send(Outgoing::without_data(id.clone(), failed(refusal), self.is_legacy)).await?;
            return if self.is_legacy { self.send(Outgoing::Complete { id }).await } else { Continue(()) };
        }
        let batch = Batch::new(self.app.clone(), self.caller.clone(), Endpoint::Main);
        // The next frame waits until this one is in its small form, so that only one is ever large.
        let responses = match self.account.clone().run(open(batch, payload, frame_bytes)).await {
            Ok(responses) => responses,
            Err(malformed) => return Break(close(BAD_MESSAGE, &malformed.message)),
        };
        let messages = self.messages(id.clone(), responses);
        let (messages, handle) = stream::abortable(messages.boxed());
        self.operations.push(messages);
        self.running.insert(id, handle);
        Continue(())
    }

    /// Each response is a job of its own.
    fn messages(&self, id: String, mut responses: Responses) -> impl Stream<Item = Outgoing> + use<> {
        let (app, account, is_legacy) = (self.app.clone(), self.account.clone(), self.is_legacy);
        async_stream::stream! {
            loop {
                let (app, result_id) = (app.clone(), id.clone());
                let next = async move {
                    let response = responses.next().await?;
                    Some((Outgoing::result(result_id, response, is_legacy, app.output()), responses))
                };
                let Some((message, rest)) = account.run_detached(next).await else { break };
                responses = rest;
                yield message;
            }
            yield Outgoing::Complete { id };
        }
    }

    /// Only the older protocol confirms it. The current one lets the client use the id again at once.
    async fn stop(&mut self, id: String) -> Step {
        let is_confirmed = self.is_legacy && self.running.contains_key(&id);
        self.end(&id);
        if is_confirmed { self.send(Outgoing::Complete { id }).await } else { Continue(()) }
    }

    fn check_room(&self) -> Result<()> {
        self.app.access.count_read(&self.caller)?;
        if self.running.len() >= SUBSCRIPTIONS_PER_SOCKET {
            let message = format!("the socket is at its limit of {SUBSCRIPTIONS_PER_SOCKET} subscriptions");
            return Err(Kind::OverLimit.because(message));
        }
        Ok(())
    }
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

/// Fails only for a malformed payload. Any other refusal is the operation's one response.
async fn open(batch: Batch, payload: Value, frame_bytes: usize) -> Result<Responses> {
    let only = |response| Ok(stream::iter([response]).boxed());
    let _parsed = match gate::room_to_parse(frame_bytes).await {
        Ok(held) => held,
        Err(refusal) => return only(failed(refusal)),
    };
    let parameters = Parameters::read(&payload)?;
    match batch.prepare(parameters).await {
        Err(error) => only(failed(error)),
        Ok(prepared @ Prepared { kind: Some(OperationType::Subscription), .. }) => {
            subscribe(prepared).await.or_else(only)
        }
        Ok(prepared) => {
            let response = async move {
                match batch.app.request_places.try_acquire() {
                    Ok(_place) => prepared.execute().await,
                    Err(_) => failed(gate::overloaded()),
                }
            };
            Ok(stream::once(response).boxed())
        }
    }
}
