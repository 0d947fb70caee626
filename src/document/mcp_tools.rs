//! The tools that MCP servers have listed, and how they become an agent's skills.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::facts::definition;
use super::fields::{self, Warnings};
use super::json::Object;
use super::mcp_documents::{listed_packages, read_interface, read_packages, remote_services};
use super::secret_values::drop_secret_values;
use super::skills::bare_skill;
use super::{DocumentError, oasf, web_url};
use crate::agent::{
    AddressFault, Claims, Documents, FetchState, FetchStatus, Imported, Interface, Skill, SkillSource, Sources, Target,
    TargetKind, address_fault, host_of,
};
use crate::limits;
use crate::text::digest::digest;

pub const MAX_SERVERS_PER_AGENT: usize = 4;
/// Some descriptions are whole manuals, and their start says what the tool does.
const DESCRIPTION_CHARS: usize = 2000;
/// Of one remote or package in a server card.
const LARGEST_ITEM_BYTES: usize = 32 << 10;

/// What a server answered. Stored as JSON: add fields with a default only.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolList {
    tools: Vec<Tool>,
    needs_login: bool,
    is_cut_short: bool,
    /// From a server card, as [`remote_services`] gives them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remotes: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    packages: Vec<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_deprecated: bool,
    /// Of the names and descriptions.
    #[serde(skip)]
    bytes: usize,
    #[serde(skip)]
    schema_bytes: usize,
    #[serde(skip)]
    names: HashSet<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tool {
    name: String,
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_schema: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Box<RawValue>>,
    /// Of its whole definition, where only a part is kept. A change in the rest is still a change.
    #[serde(skip_serializing_if = "Option::is_none")]
    whole_digest: Option<String>,
}

/// The same for any order of the keys.
pub fn definition_digest(definition: &Value) -> u64 {
    digest(serde_json_canonicalizer::to_vec(definition).unwrap_or_default())
}

/// By the tool's name.
pub fn digests_of_cut_tools(documents: &Documents) -> HashMap<String, u64> {
    let texts = documents.tool_lists.iter().map(|(_, text)| text).filter(|text| text.contains("wholeDigest"));
    let tools = texts.filter_map(|text| serde_json::from_str::<ToolList>(text).ok()).flat_map(|list| list.tools);
    tools.filter_map(|tool| Some((tool.name, tool.whole_digest?.parse().ok()?))).collect()
}

impl ToolList {
    pub fn behind_login() -> Self {
        Self { needs_login: true, ..Self::default() }
    }

    /// Reads the stored form from a record, which anyone may have written, within the limits.
    pub fn copied(stored: &Value) -> Result<Self, DocumentError> {
        let mut list = Self { needs_login: stored["needs_login"] == true, ..Self::default() };
        list.add_page(stored)?;
        for (tool, item) in list.tools.iter_mut().zip(fields::items(&stored["tools"])) {
            let written = item["wholeDigest"].as_str().filter(|digits| digits.parse::<u64>().is_ok());
            tool.whole_digest = written.map(str::to_owned).or(tool.whole_digest.take());
        }
        list.remotes = small_items(&stored["remotes"]);
        list.packages = small_items(&stored["packages"]);
        list.is_deprecated = stored["is_deprecated"] == true;
        list.is_cut_short |= stored["is_cut_short"] == true;
        Ok(list)
    }

    /// Reads a document that stands in a server's place. It lists tools, says where to connect, or both.
    pub fn described(document: &Value, url: &url::Url) -> Result<Self, DocumentError> {
        let object = document.as_object().ok_or(DocumentError::NoTools)?;
        let mut remotes = remote_services(object);
        remotes.extend(oasf::mcp_services(object).into_iter().filter(|service| service["endpoint"].is_string()));
        for endpoint in remotes.iter_mut().map(|remote| &mut remote["endpoint"]) {
            if let Some(absolute) =
                endpoint.as_str().filter(|path| path.starts_with('/')).and_then(|path| url.join(path).ok())
            {
                *endpoint = String::from(absolute).into();
            }
        }
        let mut list = Self {
            remotes: small_items(&remotes.into()),
            packages: small_items(&listed_packages(object).into()),
            is_deprecated: document["status"] == "deprecated",
            ..Self::default()
        };
        list.remotes.iter_mut().for_each(drop_secret_values);
        match list.add_page(document) {
            Err(error) if list.remotes.is_empty() && list.packages.is_empty() => Err(error),
            _ => Ok(list),
        }
    }

    /// The server to ask, if this is a card that lists no tools itself. One that is not SSE comes first.
    fn server_to_ask(&self) -> Option<Target> {
        let mut remotes = self.remotes();
        remotes.sort_by_key(|remote| remote.transport.as_deref() == Some("sse"));
        declared_servers(&remotes).flatten().next().filter(|_| self.tools.is_empty())
    }

    fn remotes(&self) -> Vec<Interface> {
        let interface = |service: &Object| Some(read_interface(service, fields::text(service, &["endpoint"])?));
        self.remotes.iter().filter_map(Value::as_object).filter_map(interface).collect()
    }

    /// Past the limit, tools are kept without their schemas.
    fn schema(&mut self, value: &Value) -> Option<Box<RawValue>> {
        let schema = to_raw_value(value.as_object()?)
            .ok()
            .filter(|schema| self.schema_bytes + schema.get().len() <= limits::TOOL_SCHEMA_BYTES)?;
        self.schema_bytes += schema.get().len();
        Some(schema)
    }

    /// Adds the `tools` of a result or of a plain description, as far as the limits allow.
    pub fn add_page(&mut self, page: &Value) -> Result<(), DocumentError> {
        let listed = [&page["tools"], &page["capabilities"]["tools"]].into_iter().find_map(Value::as_array);
        for item in listed.ok_or(DocumentError::NoTools)? {
            let name = item.as_str().or(item["name"].as_str()).and_then(fields::non_blank);
            let Some(name) = name.filter(|name| name.chars().count() <= limits::SKILL_ID_CHARS) else { continue };
            // A server that means the end by an empty cursor answers it with its first page.
            if !self.names.insert(name.clone()) {
                continue;
            }
            let whole_description = item["description"].as_str().and_then(fields::non_blank);
            let description: Option<String> =
                whole_description.as_ref().map(|text| text.chars().take(DESCRIPTION_CHARS).collect());
            let bytes = self.bytes + name.len() + description.as_ref().map_or(0, String::len);
            if self.tools.len() == limits::SKILLS_PER_AGENT || bytes > limits::DOCUMENT_BYTES {
                self.cut_short();
                break;
            }
            self.bytes = bytes;
            let title = item["title"].as_str().or(item["annotations"]["title"].as_str()).and_then(fields::non_blank);
            let mut tool = Tool {
                name,
                description,
                title: title.clone().filter(|title| title.len() <= limits::SKILL_ID_CHARS),
                input_schema: self.schema(&item["inputSchema"]),
                output_schema: self.schema(&item["outputSchema"]),
                annotations: self.schema(&item["annotations"]),
                whole_digest: None,
            };
            let schemas = [
                ("inputSchema", &tool.input_schema),
                ("outputSchema", &tool.output_schema),
                ("annotations", &tool.annotations),
            ];
            let lacks_schema = schemas.iter().any(|(key, kept)| kept.is_none() && item[key].is_object());
            if lacks_schema || tool.description != whole_description || tool.title != title {
                let [input, output, annotations] = schemas.map(|(key, _)| (key, json!(item[key].as_object())));
                let whole = definition([
                    ("title", json!(title)),
                    ("description", json!(whole_description)),
                    input,
                    output,
                    annotations,
                ]);
                tool.whole_digest = Some(definition_digest(&whole).to_string());
            }
            self.tools.push(tool);
        }
        Ok(())
    }

    /// Of its texts and its schemas.
    pub fn bytes(&self) -> usize {
        self.bytes + self.schema_bytes
    }

    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
    }

    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

fn small_items(list: &Value) -> Vec<Value> {
    let items = fields::items(list).iter().filter(|item| item.to_string().len() <= LARGEST_ITEM_BYTES);
    items.take(MAX_SERVERS_PER_AGENT).cloned().collect()
}

/// Each MCP server among the interfaces, or why it cannot be asked. A server card leads on to its server, once.
pub fn servers(interfaces: &[Interface], sources: &Sources, record: &Imported) -> Vec<Result<Target, String>> {
    let needed = interfaces.iter().filter(|interface| !is_spare(interface, interfaces, sources));
    let mut servers: Vec<_> = declared_servers(&Vec::from_iter(needed.cloned())).collect();
    for declared in declared_servers(interfaces).flatten() {
        let behind =
            tool_list_text(&declared, sources, record).and_then(server_card).and_then(|card| card.server_to_ask());
        servers.extend(behind.map(Ok).filter(|behind| !servers.contains(behind)));
    }
    servers
}

pub fn is_sse(interface: &Interface) -> bool {
    let path = interface.url.split('?').next().unwrap_or_default().trim_end_matches('/');
    interface.transport.as_ref().map_or(path.ends_with("/sse"), |transport| transport.eq_ignore_ascii_case("sse"))
}

/// An SSE address beside another on its host leads to the same server. It is asked only while that one fails.
fn is_spare(interface: &Interface, all: &[Interface], sources: &Sources) -> bool {
    let works = |other: &Interface| {
        let mut targets = declared_servers(std::slice::from_ref(other)).flatten();
        targets
            .any(|target| sources.outcome(target.kind, &target.address).is_none_or(|outcome| outcome.error.is_none()))
    };
    is_sse(interface)
        && all.iter().any(|other| !is_sse(other) && host_of(&other.url) == host_of(&interface.url) && works(other))
}

/// `None` for a server's own answer, which is not parsed.
fn server_card(text: &str) -> Option<ToolList> {
    let may_be_card = text.contains(r#""remotes":"#) || text.contains(r#""packages":"#);
    let list: ToolList = may_be_card.then(|| serde_json::from_str(text).ok())??;
    (!list.remotes.is_empty() || !list.packages.is_empty()).then_some(list)
}

fn declared_servers(interfaces: &[Interface]) -> impl Iterator<Item = Result<Target, String>> {
    let of_mcp = interfaces.iter().filter(|interface| interface.protocol == Interface::MCP).take(MAX_SERVERS_PER_AGENT);
    // Only its user can fill in a declared variable, so such an address is neither asked nor at fault.
    let is_complete = |interface: &&Interface| interface.variables.is_empty() || !interface.url.contains('{');
    of_mcp.filter(is_complete).map(|interface| match address_fault(&interface.url) {
        Some(fault @ (AddressFault::Placeholder | AddressFault::Example)) => {
            Err(format!("the address cannot be asked: {fault}"))
        }
        _ => web_url(&interface.url).map(|url| Target::new(TargetKind::Mcp, url)),
    })
}

/// The server's own answer, or until there is one, the copy in the record.
fn tool_list_text<'a>(server: &Target, sources: &'a Sources, record: &'a Imported) -> Option<&'a str> {
    match sources.outcome(server.kind, &server.address) {
        Some(outcome) if outcome.body.is_some() || outcome.expired => outcome.current_body(),
        _ => record.tool_lists.get(&server.address).map(String::as_str),
    }
}

/// The stored lists, each after its server's address.
pub fn tool_lists(interfaces: &[Interface], sources: &Sources, record: &Imported) -> Vec<(String, String)> {
    let list = |server: Target| Some((server.address.clone(), tool_list_text(&server, sources, record)?.to_owned()));
    servers(interfaces, sources, record).into_iter().flatten().filter_map(list).collect()
}

/// Puts the remotes of each server card in the place of its own address.
pub fn with_remotes(interfaces: &[Interface], sources: &Sources, record: &Imported) -> Vec<Interface> {
    let mut resolved = Vec::new();
    for interface in interfaces {
        let server = declared_servers(std::slice::from_ref(interface)).flatten().next();
        let text = server.and_then(|server| tool_list_text(&server, sources, record));
        match text.and_then(server_card) {
            Some(card) => resolved.extend(card.remotes()),
            None if interface.transport.as_deref() != Some(Interface::SERVER_CARD) => resolved.push(interface.clone()),
            // What was said to be a card has answered as the server.
            None => resolved.extend(text.map(|_| Interface { transport: None, ..interface.clone() })),
        }
    }
    resolved
}

/// What the agent's MCP servers have said, and where asking them stands.
pub fn listed_tools(
    interfaces: &[Interface],
    sources: &Sources,
    record: &Imported,
    warnings: &mut Warnings,
) -> (Claims, FetchStatus) {
    let mut claims = Claims::default();
    let mut statuses = Vec::new();
    for server in servers(interfaces, sources, record) {
        let target = match server {
            Ok(target) => target,
            Err(reason) => {
                statuses.push(FetchStatus::failed(reason));
                continue;
            }
        };
        let outcome = sources.outcome(target.kind, &target.address);
        let text = tool_list_text(&target, sources, record);
        let list: ToolList = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        if list.needs_login {
            warnings.add("the MCP server asks for a login or a payment, so its tools are not known".to_owned());
        }
        if list.is_cut_short {
            warnings.add(format!(
                "only the MCP server's first {} tools were read, to stay within the limits",
                list.tools.len()
            ));
        }
        claims.is_deprecated |= list.is_deprecated;
        claims.packages.extend(read_packages(&Object::from_iter([("packages".to_owned(), list.packages.into())])));
        for Tool { name, description, title, .. } in list.tools {
            claims.mcp_tools.push(name.clone());
            claims.skills.push(Skill { name: title, description, ..bare_skill(name, SkillSource::Mcp) });
        }
        let mut status = FetchStatus::of(target, outcome);
        if status.state == FetchState::Pending && text.is_some() {
            status.state = FetchState::Ok;
        }
        statuses.push(status);
    }
    (claims, FetchStatus::worst(&statuses))
}
