//! How GraphQL requests arrive and their answers leave: by HTTP and by WebSocket.

mod body;
mod entity_tags;
mod http;
mod socket;
mod socket_messages;

pub use self::http::{refuse, routes};
