//! The tools that MCP servers have listed, and how they become an agent's skills.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::{self, Warnings};
use super::skills::bare_skill;
use super::{DocumentError, web_url};
use crate::agent::{
    AddressFault, Claims, FetchState, FetchStatus, Imported, Interface, Skill, SkillSource, Sources, Target,
    TargetKind, address_fault,
};
use crate::limits;

pub const MAX_SERVERS_PER_AGENT: usize = 4;
/// Some descriptions are whole manuals, and their start says what the tool does.
const DESCRIPTION_CHARS: usize = 2000;

/// What a server answered, without the tools' schemas. Stored as JSON: add fields with a default only.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolList {
    tools: Vec<Tool>,
    needs_login: bool,
    is_cut_short: bool,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
struct Tool {
    name: String,
    description: Option<String>,
}

impl ToolList {
    pub fn behind_login() -> Self {
        Self { needs_login: true, ..Self::default() }
    }

    /// Reads the stored form from a record, which anyone may have written, within the limits.
    pub fn copied(stored: &Value) -> Result<Self, DocumentError> {
        let mut list = Self { needs_login: stored["needs_login"] == true, ..Self::default() };
        list.add_page(stored)?;
        list.is_cut_short |= stored["is_cut_short"] == true;
        Ok(list)
    }

    /// Adds the `tools` of a result or of a plain description, as far as the limits allow.
    pub fn add_page(&mut self, page: &Value) -> Result<(), DocumentError> {
        let listed = [&page["tools"], &page["capabilities"]["tools"]].into_iter().find_map(Value::as_array);
        for item in listed.ok_or(DocumentError::NoTools)? {
            let name = item.as_str().or(item["name"].as_str()).and_then(fields::non_blank);
            let Some(name) = name.filter(|name| name.chars().count() <= limits::SKILL_ID_CHARS) else { continue };
            let description = item["description"].as_str().and_then(fields::non_blank);
            let description: Option<String> = description.map(|text| text.chars().take(DESCRIPTION_CHARS).collect());
            let bytes = self.bytes + name.len() + description.as_ref().map_or(0, String::len);
            if self.tools.len() == limits::SKILLS_PER_AGENT || bytes > limits::DOCUMENT_BYTES {
                self.cut_short();
                break;
            }
            self.bytes = bytes;
            self.tools.push(Tool { name, description });
        }
        Ok(())
    }

    /// Of the texts in it.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
    }

    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

/// Each MCP server among the interfaces, or why it cannot be asked.
pub fn servers(interfaces: &[Interface]) -> impl Iterator<Item = Result<Target, String>> {
    let of_mcp = interfaces.iter().filter(|interface| interface.protocol == Interface::MCP).take(MAX_SERVERS_PER_AGENT);
    of_mcp.map(|interface| match address_fault(&interface.url) {
        Some(fault @ (AddressFault::Placeholder | AddressFault::Example)) => {
            Err(format!("the address cannot be asked: {fault}"))
        }
        _ => web_url(&interface.url).map(|url| Target::new(TargetKind::Mcp, url)),
    })
}

/// The server's own answer, or until there is one, the copy in the record.
pub fn tool_list_text<'a>(server: &Target, sources: &'a Sources, record: &'a Imported) -> Option<&'a str> {
    match sources.outcome(server.kind, &server.address) {
        Some(outcome) if outcome.body.is_some() || outcome.expired => outcome.current_body(),
        _ => record.tool_lists.get(&server.address).map(String::as_str),
    }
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
    for server in servers(interfaces) {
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
            warnings.add("the MCP server asks for a login, so its tools are not known".to_owned());
        }
        if list.is_cut_short {
            warnings.add(format!(
                "only the MCP server's first {} tools were read, to stay within the limits",
                list.tools.len()
            ));
        }
        for Tool { name, description } in list.tools {
            claims.mcp_tools.push(name.clone());
            claims.skills.push(Skill { description, ..bare_skill(name, SkillSource::Mcp) });
        }
        let mut status = FetchStatus::of(target, outcome);
        if status.state == FetchState::Pending && text.is_some() {
            status.state = FetchState::Ok;
        }
        statuses.push(status);
    }
    (claims, FetchStatus::worst(&statuses))
}
