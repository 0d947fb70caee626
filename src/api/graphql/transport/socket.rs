//! GraphQL over WebSocket, under the same keys and limits as over HTTP.

use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use async_graphql::Request;
use async_graphql::http::{ALL_WEBSOCKET_PROTOCOLS, ClientMessage};
use async_graphql::parser::types::OperationType;
use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::request::Parts;
use futures_util::stream::{self, AbortHandle, Abortable, BoxStream, SelectAll};
use futures_util::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior};

use super::socket_messages::Outgoing;
use crate::api::access::{Caller, bearer};
use crate::api::graphql::engine::answer::Answer;
use crate::api::graphql::engine::request::{Api, Batch, Prepared, well_formed};
use crate::api::graphql::engine::subscribing::subscribe;
use crate::api::wire::{close, close_for, limit_socket, parse_frame};
use crate::api::{App, gate};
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
type Answers = BoxStream<'static, Answer>;

pub async fn upgrade(app: Arc<App>, caller: Caller, mut head: Parts) -> Result<axum::response::Response> {
    let upgrade =
        WebSocketUpgrade::from_request_parts(&mut head, &()).await.map_err(|refusal| bad_input(refusal.body_text()))?;
    let upgrade = limit_socket(upgrade, &app.settings().server).protocols(ALL_WEBSOCKET_PROTOCOLS);
    let Some(protocol) = upgrade.selected_protocol() else {
        return Err(bad_input("the WebSocket needs the subprotocol graphql-transport-ws"));
    };
    let is_legacy = protocol == "graphql-ws";
    Ok(upgrade.on_upgrade(move |socket| {
        let session = Session {
            app,
            caller,
            socket,
            is_legacy,
            is_admitted: false,
            operations: SelectAll::new(),
            running: HashMap::new(),
        };
        session.serve()
    }))
}

struct Session {
    app: Arc<App>,
    caller: Caller,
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
        if let Some(id) = message.ended_operation() {
            self.end(id);
        }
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
        let parsed = parse_frame(&self.caller.permit, data).await.map_err(|error| error.message);
        match parsed.and_then(|frame| ClientMessage::deserialize(frame).map_err(|error| error.to_string())) {
            Err(reason) => Break(close(BAD_MESSAGE, &reason)),
            Ok(ClientMessage::ConnectionInit { payload }) => self.admit(&payload.unwrap_or_default()).await,
            Ok(ClientMessage::Start { id, payload }) => self.start(id, payload, frame_bytes).await,
            Ok(ClientMessage::Stop { id }) => self.stop(id).await,
            Ok(ClientMessage::Ping { payload }) => self.send(Outgoing::Pong { payload }).await,
            Ok(ClientMessage::Pong { .. }) => Continue(()),
            Ok(ClientMessage::ConnectionTerminate) => Break(Message::Close(None)),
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

    async fn start(&mut self, id: String, request: Request, frame_bytes: usize) -> Step {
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
            let output = self.app.output(&self.caller.permit);
            self.send(Outgoing::answer(id.clone(), Answer::refused(refusal), self.is_legacy, output)).await?;
            return if self.is_legacy { self.send(Outgoing::Complete { id }).await } else { Continue(()) };
        }
        let request = match well_formed(request) {
            Ok(request) => request,
            Err(malformed) => return Break(close(BAD_MESSAGE, &malformed.message)),
        };
        // The next frame waits until this one is in its small form, so that only one is ever large.
        let opening = |caller| open(Batch::new(self.app.clone(), caller, Api::Main), request);
        let opened = gate::within_budget(self.caller.clone(), frame_bytes, opening).await;
        let answers = opened.unwrap_or_else(|refusal| only(Answer::refused(refusal)));
        let (messages, handle) = stream::abortable(self.messages(id.clone(), answers).boxed());
        self.operations.push(messages);
        self.running.insert(id, handle);
        Continue(())
    }

    /// Each answer is worked out in a task of its own, which goes on while the socket waits for a slow reader.
    fn messages(&self, id: String, mut answers: Answers) -> impl Stream<Item = Outgoing> + use<> {
        let app = self.app.clone();
        let permit = self.caller.permit.clone();
        let is_legacy = self.is_legacy;
        async_stream::stream! {
            while let (Some(answer), rest) = permit.run_apart(answers.into_future()).await {
                answers = rest;
                yield Outgoing::answer(id.clone(), answer, is_legacy, app.output(&permit));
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

fn only(answer: Answer) -> Answers {
    stream::iter([answer]).boxed()
}

async fn open(batch: Batch, request: Request) -> Answers {
    match batch.prepare(request).await {
        Err(error) => only(Answer::refused(error)),
        Ok(prepared @ Prepared { kind: Some(OperationType::Subscription), .. }) => {
            let permit = prepared.scope.permit().clone();
            permit.run(subscribe(prepared)).await.unwrap_or_else(only)
        }
        Ok(prepared) => {
            let answer = async move {
                match batch.app.request_places.try_acquire() {
                    Ok(_place) => prepared.execute().await,
                    Err(_) => Answer::refused(gate::overloaded()),
                }
            };
            stream::once(answer).boxed()
        }
    }
}
