//! Skills, tools, tags and domains that a document lists outside the places that its standard names.

use serde_json::Value;

use super::fields::{self, Warnings};
use super::json::Object;
use super::skills::read_skills;
use crate::agent::{Claims, SkillSource};

const HOLDERS: [&str; 3] = ["capabilities", "protocols", "metadata"];
const DOMAIN_KEYS: [&str; 3] = ["domains", "oasfDomains", "oasf_domains"];
const TOP_LEVEL_SKILLS: [(&str, SkillSource); 4] = [
    ("a2a_skills", SkillSource::Registration),
    ("oasfSkills", SkillSource::Oasf),
    ("tools", SkillSource::Mcp),
    ("mcp_tools", SkillSource::Mcp),
];

/// Adds them to `claims`. A list named `skills` inside a holder counts as `inner_skills`.
pub fn add_scattered(claims: &mut Claims, document: &Object, inner_skills: SkillSource) {
    add_lists(claims, document, &TOP_LEVEL_SKILLS);
    let inner_lists = [
        ("skills", inner_skills),
        ("a2aSkills", SkillSource::Registration),
        ("oasf_skills", SkillSource::Oasf),
        ("mcpTools", SkillSource::Mcp),
    ];
    for holder in HOLDERS.iter().filter_map(|key| fields::get(document, key)?.as_object()) {
        add_lists(claims, holder, &[inner_lists, TOP_LEVEL_SKILLS].concat());
        claims.tags.extend(fields::texts(holder, &["tags", "keywords"]));
    }
}

fn add_lists(claims: &mut Claims, object: &Object, lists: &[(&str, SkillSource)]) {
    // These places are free for any use, so what does not fit is passed over in silence.
    let unheard = &mut Warnings::default();
    for (key, source) in lists {
        let list = fields::get(object, key).filter(|value| Value::is_array(value));
        let skills = read_skills(list, key, *source, unheard);
        if *source == SkillSource::Mcp {
            claims.mcp_tools.extend(skills.iter().map(|tool| tool.id.clone()));
        }
        claims.skills.extend(skills);
    }
    let known = std::mem::take(&mut claims.oasf_domains);
    claims.oasf_domains = fields::more_ids(known, object, &DOMAIN_KEYS, "domains", unheard);
}
