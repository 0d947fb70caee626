//! `Agent_filter`, and its translation into the catalogue's filter.

use std::sync::{Arc, LazyLock};

use async_graphql::InputType;
use async_graphql::registry::Registry;

use super::agent::{Agent, AgentRegistrationFile};
use super::condition::{Condition, Operand, Test};
use super::filter_type::{Entity, FilterTable, Scalar, Where};
use crate::agent::{Facet, Filter, Flag, Matcher, Number, Pattern, TextField};

/// A field of an agent or of its registration file, by where the index keeps it.
#[derive(Clone, Copy)]
pub enum AgentField {
    Id,
    Owner,
    Wallet,
    RegistrationFile,
    Name,
    Number(Number),
    Text(TextField),
    /// With neither flag it is null.
    Boolean {
        if_true: Flag,
        if_false: Flag,
    },
    HasOasf,
    /// The values of all these facets.
    List(&'static [Facet]),
}

impl Entity for Agent {
    type Field = AgentField;
    const FILTER_NAME: &'static str = "Agent_filter";

    fn table() -> &'static FilterTable<AgentField> {
        static TABLE: LazyLock<FilterTable<AgentField>> = LazyLock::new(|| {
            FilterTable::new(Agent::FILTER_NAME)
                .with_field("id", AgentField::Id, Scalar::Id)
                .with_field("owner", AgentField::Owner, Scalar::Bytes)
                .with_field("agentWallet", AgentField::Wallet, Scalar::Bytes)
                .with_list("operators", AgentField::List(&[Facet::Approved]), Scalar::Bytes)
                .with_field("createdAt", AgentField::Number(Number::CreatedAt), Scalar::Whole)
                .with_field("updatedAt", AgentField::Number(Number::UpdatedAt), Scalar::Whole)
                .with_field("lastActivity", AgentField::Number(Number::LastActivityAt), Scalar::Whole)
                .with_field("totalFeedback", AgentField::Number(Number::TotalFeedback), Scalar::Whole)
                .with_child::<AgentRegistrationFile>("registrationFile", AgentField::RegistrationFile)
        });
        &TABLE
    }

    fn register_children(registry: &mut Registry) {
        Where::<AgentRegistrationFile>::create_type_info(registry);
    }
}

impl Entity for AgentRegistrationFile {
    type Field = AgentField;
    const FILTER_NAME: &'static str = "AgentRegistrationFile_filter";

    fn table() -> &'static FilterTable<AgentField> {
        static TABLE: LazyLock<FilterTable<AgentField>> = LazyLock::new(|| {
            let active = AgentField::Boolean { if_true: Flag::Active, if_false: Flag::Inactive };
            let x402 = AgentField::Boolean { if_true: Flag::X402, if_false: Flag::RefusesX402 };
            FilterTable::new(AgentRegistrationFile::FILTER_NAME)
                .with_field("name", AgentField::Name, Scalar::Text)
                .with_field("description", AgentField::Text(TextField::Description), Scalar::Text)
                .with_field("ens", AgentField::Text(TextField::Ens), Scalar::Text)
                .with_field("did", AgentField::Text(TextField::Did), Scalar::Text)
                .with_field("mcpEndpoint", AgentField::Text(TextField::McpEndpoint), Scalar::Text)
                .with_field("a2aEndpoint", AgentField::Text(TextField::A2aEndpoint), Scalar::Text)
                .with_field("webEndpoint", AgentField::Text(TextField::WebEndpoint), Scalar::Text)
                .with_field("active", active, Scalar::Boolean)
                .with_field("x402Support", x402, Scalar::Boolean)
                .with_field("hasOASF", AgentField::HasOasf, Scalar::Boolean)
                .with_list("supportedTrusts", AgentField::List(&[Facet::SupportedTrust]), Scalar::Text)
                .with_list("oasfSkills", AgentField::List(&[Facet::OasfSkill]), Scalar::Text)
                .with_list("oasfDomains", AgentField::List(&[Facet::OasfDomain]), Scalar::Text)
                .with_list("mcpTools", AgentField::List(&[Facet::McpTool]), Scalar::Text)
                .with_list("mcpPrompts", AgentField::List(&[Facet::McpPrompt]), Scalar::Text)
                .with_list("mcpResources", AgentField::List(&[Facet::McpResource]), Scalar::Text)
                .with_list("a2aSkills", AgentField::List(&[Facet::A2aSkill, Facet::A2aTag]), Scalar::Text)
        });
        &TABLE
    }
}

/// The agents of one chain that meet a condition.
pub fn to_filter(chain_id: i64, condition: &Condition<AgentField>) -> Filter {
    Filter::All(vec![Filter::chain(chain_id), translate(chain_id, condition)])
}

fn translate(chain_id: i64, condition: &Condition<AgentField>) -> Filter {
    let each = |parts: &[Condition<AgentField>]| parts.iter().map(|part| translate(chain_id, part)).collect();
    match condition {
        Condition::All(parts) => Filter::All(each(parts)),
        Condition::Any(parts) => Filter::Any(each(parts)),
        Condition::Not(part) => translate(chain_id, part).negated(),
        Condition::Field(field, test) => match *field {
            AgentField::Id => by_id(chain_id, test),
            AgentField::Owner => by_address(Facet::Owner, test),
            AgentField::Wallet => {
                Filter::All(vec![Filter::flag(Flag::LacksWallet, false), by_address(Facet::Account, test)])
            }
            AgentField::RegistrationFile => Filter::flag(Flag::LacksRegistration, false),
            AgentField::Name => by_name(test),
            AgentField::Number(number) => by_number(number, test),
            AgentField::Text(field) => Filter::Text(field, pattern_of(test)),
            AgentField::Boolean { if_true, if_false } => {
                by_boolean(test, Filter::flag(if_true, true), Filter::flag(if_false, true))
            }
            AgentField::HasOasf => by_boolean(test, has_oasf(), has_oasf().negated()),
            AgentField::List(facets) => by_item(facets, test),
        },
    }
}

fn constant(holds: bool) -> Filter {
    if holds { Filter::All(Vec::new()) } else { Filter::Any(Vec::new()) }
}

fn by_id(chain_id: i64, test: &Test) -> Filter {
    let own_id = |id: &Operand| id.id_within(chain_id).map(|parts| parts.join(":"));
    match test {
        Test::Among(ids) => Filter::among(Facet::Id, ids.iter().filter_map(own_id)),
        Test::Compared(comparison, bound) => match own_id(bound) {
            Some(bound) => Filter::Has(Facet::Id, Matcher::Like(Pattern::Compared(*comparison, bound))),
            // The chain alone decides.
            None => constant(test.accepts(&Operand::id(&chain_id.to_string()))),
        },
        _ => constant(true),
    }
}

fn by_name(test: &Test) -> Filter {
    let is_overridden = Filter::Text(TextField::OverriddenName, Pattern::Anything);
    let by_usual_name = Filter::All(vec![is_overridden.negated(), Filter::Text(TextField::Name, pattern_of(test))]);
    Filter::Any(vec![by_usual_name, Filter::Text(TextField::OverriddenName, pattern_of(test))])
}

fn by_address(facet: Facet, test: &Test) -> Filter {
    match test {
        Test::Among(addresses) => Filter::among(facet, addresses.iter().filter_map(Operand::as_text)),
        other => Filter::Has(facet, Matcher::Like(pattern_of(other))),
    }
}

fn by_number(number: Number, test: &Test) -> Filter {
    let equals = |value: &Operand| match value {
        Operand::Whole(value) => Some(Filter::Range(number, *value, *value)),
        _ => None,
    };
    match test {
        Test::Among(values) => Filter::Any(values.iter().filter_map(equals).collect()),
        Test::Compared(comparison, Operand::Whole(bound)) => Filter::compared(number, *comparison, *bound),
        // Every agent has these numbers.
        _ => constant(true),
    }
}

fn by_boolean(test: &Test, if_true: Filter, if_false: Filter) -> Filter {
    let accepted =
        [(true, if_true), (false, if_false)].into_iter().filter(|(value, _)| test.accepts(&Operand::Boolean(*value)));
    Filter::Any(accepted.map(|(_, filter)| filter).collect())
}

fn by_item(facets: &[Facet], test: &Test) -> Filter {
    match test {
        Test::Has(Operand::Text(item)) => Filter::Any(facets.iter().map(|facet| Filter::has(*facet, item)).collect()),
        // A list may be empty, but is never null.
        _ => constant(true),
    }
}

fn has_oasf() -> Filter {
    Filter::Any([Facet::OasfSkill, Facet::OasfDomain].map(|facet| Filter::Has(facet, Matcher::under(""))).into())
}

fn pattern_of(test: &Test) -> Pattern {
    let text = |operand: &Operand| operand.as_text().unwrap_or_default().to_owned();
    match test {
        Test::IsSet | Test::Has(_) => Pattern::Anything,
        Test::Among(texts) => Pattern::OneOf(Arc::new(texts.iter().map(text).collect())),
        Test::Compared(comparison, bound) => Pattern::Compared(*comparison, text(bound)),
        Test::Like(pattern) => pattern.clone(),
    }
}
