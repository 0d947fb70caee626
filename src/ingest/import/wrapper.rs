//! Is this object an entry, or a wrapper around entries, as an API puts one?

use std::io::{self, BufRead};

use super::lookahead::{Extent, Lookahead};
use crate::document::{Role, field_named, plain_name};
use crate::limits::DOCUMENT_BYTES;

const LIST_NAMES: [&str; 16] = [
    "data", "items", "results", "result", "agents", "agent", "entries", "records", "rows", "servers", "tokens", "list",
    "nodes", "edges", "node", "hits",
];
/// With the fields of an identity, these show an entry.
const ENTRY_NAMES: [&str; 6] = ["services", "endpoints", "skills", "registrations", "identifier", "server"];
/// An entry is more likely to have these than a wrapper.
const LABEL_NAMES: [&str; 5] = ["name", "agentname", "description", "type", "url"];
pub const DEEPEST_WRAPPER: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Entry,
    Wrapper,
    /// Nothing shows what it is.
    Unclear,
}

/// What a field of a wrapper holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    List,
    Object(Object),
    Other,
}

/// A field's name in its plain form, and where its value starts.
pub struct Member {
    pub name: String,
    pub value_at: usize,
}

fn after_space(input: &mut Lookahead<impl BufRead>, mut position: usize) -> io::Result<(usize, Option<u8>)> {
    while position < DOCUMENT_BYTES
        && input.byte(position)?.is_some_and(|byte| byte.is_ascii_whitespace() || byte == b',')
    {
        position += 1;
    }
    Ok((position, input.byte(position)?))
}

/// The next field from `position` on. `None` at the object's end, or where it is broken.
pub fn member(input: &mut Lookahead<impl BufRead>, position: usize) -> io::Result<Option<Member>> {
    let (name_at, Some(b'"')) = after_space(input, position)? else { return Ok(None) };
    let Extent::EndsAt(name_end) = input.extent(name_at, DOCUMENT_BYTES)? else { return Ok(None) };
    let name = plain_name(&String::from_utf8_lossy(&input.bytes()[name_at + 1..name_end - 1]));
    let (colon_at, Some(b':')) = after_space(input, name_end)? else { return Ok(None) };
    let (value_at, first) = after_space(input, colon_at + 1)?;
    Ok(first.map(|_| Member { name, value_at }))
}

/// Any field of a GraphQL answer's `data` may hold agents, so `is_in_data` does without the known names.
pub fn content(
    input: &mut Lookahead<impl BufRead>,
    member: &Member,
    is_in_data: bool,
    depth: usize,
) -> io::Result<Content> {
    let is_known = LIST_NAMES.contains(&member.name.as_str());
    Ok(match input.byte(member.value_at)? {
        Some(b'[') if is_known || member.name.ends_with("urls") || member.name.ends_with("uris") => Content::List,
        Some(b'[') if is_in_data && matches!(after_space(input, member.value_at + 1)?.1, Some(b'{' | b']')) => {
            Content::List
        }
        Some(b'{') if is_known || is_in_data => {
            match examine(input, member.value_at, member.name == "data", depth + 1)? {
                Object::Unclear if !is_known => Content::Other,
                object => Content::Object(object),
            }
        }
        _ => Content::Other,
    })
}

/// Looks at the object at `position`, as far as a document could reach.
pub fn examine(
    input: &mut Lookahead<impl BufRead>,
    position: usize,
    is_data: bool,
    depth: usize,
) -> io::Result<Object> {
    let mut has_label = false;
    let mut holds_something = false;
    let mut holds_entry = false;
    let mut next = position + 1;
    while depth < DEEPEST_WRAPPER
        && let Some(member) = member(input, next)?
    {
        let name = member.name.as_str();
        if ENTRY_NAMES.contains(&name) || field_named(name).is_some_and(|field| field.role == Role::Identity) {
            return Ok(Object::Entry);
        }
        has_label |= LABEL_NAMES.contains(&name);
        let content = content(input, &member, is_data, depth)?;
        holds_something |= content != Content::Other;
        if content == Content::List
            && LIST_NAMES.contains(&name)
            && let (first_at, Some(b'{')) = after_space(input, member.value_at + 1)?
        {
            holds_entry |= examine(input, first_at, false, depth + 1)? == Object::Entry;
        }
        holds_entry |=
            matches!(content, Content::Object(Object::Entry | Object::Wrapper)) && LIST_NAMES.contains(&name);
        match input.extent(member.value_at, DOCUMENT_BYTES)? {
            Extent::EndsAt(end) => next = end,
            Extent::TooLong | Extent::Broken { .. } => break,
        }
    }
    Ok(if holds_entry || (holds_something && !has_label) { Object::Wrapper } else { Object::Unclear })
}
