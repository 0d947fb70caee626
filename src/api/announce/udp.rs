//! The announce protocol over UDP. A sender's address can be forged, so no reply is ever larger
//! than the datagram that caused it, and replies themselves are never answered.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::HeaderMap;
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use tokio::net::UdpSocket;
use tokio::sync::Semaphore;

use super::{Reply, handle};
use crate::api::access::{Caller, Peer};
use crate::api::origins::Page;
use crate::api::{App, gate, wire};
use crate::settings::RegistrySettings;

const MAX_DATAGRAM_BYTES: usize = 65_535;
const DATAGRAMS_AT_ONCE: usize = 256;
/// No agent's row is shorter, so a datagram has room for no more rows than this allows.
const MIN_ROW_BYTES: usize = 100;

pub fn bind(address: SocketAddr, settings: &RegistrySettings) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // Other members of the group on this machine listen on the same port.
    socket.set_reuse_address(settings.udp_group.is_some())?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    settings.udp_group.iter().try_for_each(|group| socket.join_multicast_v4(group, &settings.udp_interface))?;
    UdpSocket::from_std(socket.into())
}

pub async fn serve(app: &Arc<App>, socket: &Arc<UdpSocket>) -> io::Result<()> {
    let places = Arc::new(Semaphore::new(DATAGRAMS_AT_ONCE));
    let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
    while let Some(received) = app.stop.run_until_cancelled(socket.recv_from(&mut buffer)).await {
        let (length, sender) = received?;
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        let caller = app.access.identify(
            app.catalogue.budget.permit(),
            Peer { address: sender.ip(), _place: Some(Arc::new(place)) },
            Page::Trusted,
            &HeaderMap::new(),
            None,
        );
        let app = app.clone();
        let socket = socket.clone();
        let datagram = buffer[..length].to_vec();
        tokio::spawn(async move {
            let handle = |caller| async move { answer(&app, &caller, &datagram).await };
            if let Ok(Some(reply)) = gate::within_budget(caller, length, handle).await {
                // UDP promises no delivery, so a reply that cannot be sent is one more that was lost.
                let _ = socket.send_to(&reply, sender).await;
            }
        });
    }
    Ok(())
}

async fn answer(app: &App, caller: &Caller, datagram: &[u8]) -> Option<Vec<u8>> {
    let mut message = wire::parse_body(datagram).ok().filter(Value::is_object)?;
    let is_reply = ["response", "registered", "acknowledge", "complete", "error"]
        .iter()
        .any(|action| message["action"] == *action);
    if is_reply || message["type"] == "error" {
        return None;
    }
    if message["action"] == "query" && message["payload"].is_object() {
        let room = (datagram.len() / MIN_ROW_BYTES) as i64;
        message["payload"]["limit"] = message["payload"]["limit"].as_i64().map_or(room, |limit| limit.min(room)).into();
    }
    let outcome = async {
        app.access.count_read(caller)?;
        handle(app, caller, &message).await
    };
    let mut reply = serde_json::to_value(outcome.await.unwrap_or_else(|error| Reply::failure(&error))).ok()?;
    if let Some(id) = message.get("id") {
        reply["correlationId"] = id.clone();
    }
    let mut excess = reply.to_string().len().saturating_sub(datagram.len());
    while excess > 0 {
        excess = excess.saturating_sub(reply["payload"]["agents"].as_array_mut()?.pop()?.to_string().len());
    }
    Some(reply.to_string().into_bytes())
}
