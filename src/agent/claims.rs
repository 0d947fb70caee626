//! What one source says about an agent, and how the claims of two sources combine.

use serde::{Deserialize, Serialize};

use super::{Endpoint, Interface, Package, Provider, SecurityScheme, Skill};

/// An agent's own word about itself. Nothing in here has been verified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub name: Option<String>,
    pub description: Option<String>,
    pub image: Option<String>,
    pub document_type: Option<String>,
    pub category: Option<String>,
    pub version: Option<String>,
    /// Of the A2A protocol.
    pub a2a_version: Option<String>,
    pub did: Option<String>,
    pub mcp: Option<bool>,
    pub x402: Option<bool>,
    pub active: Option<bool>,
    pub endpoints: Vec<Endpoint>,
    pub skills: Vec<Skill>,
    pub oasf_domains: Vec<String>,
    pub supported_trust: Vec<String>,
    pub operators: Vec<String>,
    pub mcp_tools: Vec<String>,
    pub mcp_prompts: Vec<String>,
    pub mcp_resources: Vec<String>,
    /// Tags and keywords of the agent as a whole.
    pub tags: Vec<String>,
    /// The preferred one first.
    pub interfaces: Vec<Interface>,
    pub security_schemes: Vec<SecurityScheme>,
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
    pub streaming: Option<bool>,
    pub provider: Option<Provider>,
    pub documentation_url: Option<String>,
    pub packages: Vec<Package>,
    /// An MCP server's name in the registry, where it goes by a title.
    pub registry_name: Option<String>,
    pub is_deprecated: bool,
    /// Requests that the agent as a whole can serve.
    pub example_requests: Vec<String>,
}

impl Claims {
    /// Keeps these claims, and takes from `weaker` what they leave open. Skills, tags, examples and ways to call add up.
    pub fn or(self, weaker: Self) -> Self {
        Self {
            name: self.name.or(weaker.name),
            description: self.description.or(weaker.description),
            image: self.image.or(weaker.image),
            document_type: self.document_type.or(weaker.document_type),
            category: self.category.or(weaker.category),
            version: self.version.or(weaker.version),
            a2a_version: self.a2a_version.or(weaker.a2a_version),
            did: self.did.or(weaker.did),
            mcp: self.mcp.or(weaker.mcp),
            x402: self.x402.or(weaker.x402),
            active: self.active.or(weaker.active),
            endpoints: first_filled(self.endpoints, weaker.endpoints),
            skills: joined(self.skills, weaker.skills),
            oasf_domains: first_filled(self.oasf_domains, weaker.oasf_domains),
            supported_trust: first_filled(self.supported_trust, weaker.supported_trust),
            operators: first_filled(self.operators, weaker.operators),
            mcp_tools: joined(self.mcp_tools, weaker.mcp_tools),
            mcp_prompts: first_filled(self.mcp_prompts, weaker.mcp_prompts),
            mcp_resources: first_filled(self.mcp_resources, weaker.mcp_resources),
            tags: joined(self.tags, weaker.tags),
            interfaces: joined(self.interfaces, weaker.interfaces),
            security_schemes: joined(self.security_schemes, weaker.security_schemes),
            input_modes: first_filled(self.input_modes, weaker.input_modes),
            output_modes: first_filled(self.output_modes, weaker.output_modes),
            streaming: self.streaming.or(weaker.streaming),
            provider: self.provider.or(weaker.provider),
            documentation_url: self.documentation_url.or(weaker.documentation_url),
            packages: first_filled(self.packages, weaker.packages),
            registry_name: self.registry_name.or(weaker.registry_name),
            is_deprecated: self.is_deprecated || weaker.is_deprecated,
            example_requests: joined(self.example_requests, weaker.example_requests),
        }
    }
}

fn first_filled<T>(stronger: Vec<T>, weaker: Vec<T>) -> Vec<T> {
    if stronger.is_empty() { weaker } else { stronger }
}

fn joined<T>(mut stronger: Vec<T>, weaker: Vec<T>) -> Vec<T> {
    if stronger.is_empty() {
        return weaker;
    }
    stronger.extend(weaker);
    stronger
}
