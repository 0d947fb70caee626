//! AgentChat's discovery protocol, on a WebSocket at `/agentchat` or `/`.

mod session;
pub mod signing;
mod skills;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use futures_util::StreamExt;
use governor::{Quota, RateLimiter};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::session::{Refusal, Session, refuse};
use super::App;
use super::access::Caller;
use super::wire::{close, close_for, limit_socket};

const CHANNEL: &str = "#discovery";
const MESSAGES: Quota = Quota::per_second(NonZeroU32::MIN).allow_burst(NonZeroU32::new(10).unwrap());
const PING_INTERVAL: Duration = Duration::from_secs(30);
const IDENTIFY_TIME: Duration = Duration::from_secs(90);
const CHALLENGE_CHECK: Duration = Duration::from_millis(250);
const LISTED_MEMBERS: usize = 1000;

/// The connections to this server that are in `#discovery`.
#[derive(Default)]
pub struct Room {
    members: Mutex<BTreeMap<i64, Value>>,
}

impl Room {
    fn member_list(&self) -> Vec<Value> {
        self.members.lock().values().take(LISTED_MEMBERS).cloned().collect()
    }
}

pub async fn connect(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Response {
    limit_socket(upgrade, &app.settings().server).on_upgrade(async move |mut socket| {
        if let Ok(last_word) = converse(app, caller, &mut socket).await {
            // The peer may be gone already, and then there is no one to tell.
            let _ = socket.send(last_word).await;
        }
    })
}

/// Gives the frame to close with.
async fn converse(app: Arc<App>, caller: Caller, socket: &mut WebSocket) -> Result<Message, axum::Error> {
    let limiter = RateLimiter::direct_with_clock(MESSAGES, app.clock().clone());
    let mut session = Session::new(app.clone(), caller);
    let opened = tokio::time::Instant::now();
    let mut pings = tokio::time::interval_at(opened + PING_INTERVAL, PING_INTERVAL);
    loop {
        let awaits_answer = session.awaits_answer();
        let next_change = async {
            match &mut session.channel {
                Some(channel) => channel.next().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            () = app.stop.cancelled() => return Ok(close(1001, "the server is shutting down")),
            _ = pings.tick() => {
                if !session.is_identified() && opened.elapsed() >= IDENTIFY_TIME {
                    return Ok(close(1008, "no IDENTIFY arrived in time"));
                }
                socket.send(Message::Ping(Default::default())).await.map(|()| Ok(Vec::new()))?
            }
            () = tokio::time::sleep(CHALLENGE_CHECK), if awaits_answer => session.check_challenge().map(|()| Vec::new()),
            Some(change) = next_change => match change {
                Ok(change) => {
                    let message = |content| json!({"type": "MSG", "from": "@server", "from_name": "Server", "to": CHANNEL, "content": content});
                    Ok(skills::announcement(&change).map(message).into_iter().collect())
                }
                Err(error) => {
                    session.leave();
                    Ok(vec![Refusal::from(error).frame(), json!({"type": "LEFT", "channel": CHANNEL})])
                }
            },
            frame = socket.recv() => match frame {
                None | Some(Ok(Message::Close(_))) => return Ok(Message::Close(None)),
                Some(Err(error)) => return Ok(close_for(&error, &app.settings().server)),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
                Some(Ok(_)) if limiter.check().is_err() => Err(refuse("RATE_LIMITED", "over the limit of one message a second, after a burst of ten")),
                Some(Ok(frame)) => session.answer(&String::from_utf8_lossy(&frame.into_data())).await,
            },
        };
        for mut frame in outcome.unwrap_or_else(|refusal| vec![refusal.frame()]) {
            frame["ts"] = app.clock().now_ms().into();
            socket.send(frame.to_string().into()).await?;
        }
    }
}
