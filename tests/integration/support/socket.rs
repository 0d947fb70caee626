//! A WebSocket that speaks JSON.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{Api, PATIENCE};

const PING: &str = r#"{"type":"ping"}"#;

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    pub hears_pings: bool,
}

impl Socket {
    /// Fails with the status of a refused upgrade.
    pub async fn open(api: &Api, path: &str) -> Result<Self, u16> {
        Self::open_from(api, path, None).await
    }

    /// The same, as a page at `origin` would.
    pub async fn open_from(api: &Api, path: &str, origin: Option<&str>) -> Result<Self, u16> {
        Self::open_speaking(api, path, origin, "graphql-transport-ws").await
    }

    pub async fn open_speaking(api: &Api, path: &str, origin: Option<&str>, protocol: &str) -> Result<Self, u16> {
        let mut request = format!("ws://{}{path}", api.address).into_client_request().unwrap();
        request.headers_mut().extend(origin.map(|origin| (reqwest::header::ORIGIN, origin.parse().unwrap())));
        if path.starts_with("/graphql") {
            request.headers_mut().insert("sec-websocket-protocol", protocol.parse().unwrap());
        }
        match tokio_tungstenite::connect_async(request).await {
            Ok((stream, _)) => Ok(Self { stream, hears_pings: false }),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn graphql(api: &Api) -> Self {
        let mut socket = Self::open(api, "/graphql").await.unwrap();
        assert_eq!(socket.ask(json!({"type": "connection_init"})).await["type"], "connection_ack");
        socket
    }

    pub async fn subscribe(&mut self, id: &str, query: &str) {
        self.send(json!({"type": "subscribe", "id": id, "payload": {"query": query}})).await;
    }

    /// The server may close in mid-frame, so the answer tells how it went.
    pub async fn send(&mut self, frame: impl ToString) {
        let _ = self.stream.send(Message::text(frame.to_string())).await;
    }

    /// The next frame. A close reads as `{"closed": CODE, "reason": …}`, with null for no code.
    pub async fn next(&mut self) -> Value {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            return match tokio::time::timeout_at(deadline, self.stream.next()).await.expect("no frame came") {
                Some(Ok(Message::Text(text))) if text == PING && !self.hears_pings => continue,
                Some(Ok(Message::Text(text))) => serde_json::from_str(&text).unwrap(),
                Some(Ok(Message::Close(Some(frame)))) => {
                    json!({"closed": u16::from(frame.code), "reason": frame.reason.as_str()})
                }
                Some(Ok(Message::Ping(_))) => continue,
                _ => json!({"closed": null}),
            };
        }
    }

    pub async fn ask(&mut self, frame: impl ToString) -> Value {
        self.send(frame).await;
        self.next().await
    }
}
