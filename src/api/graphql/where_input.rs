//! `AgentWhereInput`: one table gives both the schema's conditions and their meaning.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::LazyLock;

use async_graphql::indexmap::IndexMap;
use async_graphql::registry::{MetaTypeId, Registry};
use async_graphql::{Context, ID, InputType, InputValueResult, Value};
use strum::VariantArray;

use super::agent_fields::{ListFilter, list_filter};
use super::filter_types::{COMPARISONS, input_field, input_object};
use super::intents::Intents;
use super::trust::Check;
use super::types::{Health, Origin, TrustLevel};
use crate::agent::{
    AgentId, Anchor, Comparison, Facet, Filter, Flag, Matcher, NeededWords, Number, TextField, VersionRange,
    sortable_float,
};
use crate::catalogue::error::{Kind, Result, bad_input};
use crate::catalogue::{check_list_length, check_weight};
use crate::limits::SEARCH_WORDS;
use crate::text::printable::excerpt;

/// What one value of a condition asks of an agent.
#[derive(Clone, Copy)]
enum Test {
    Has(Facet),
    Under(Facet),
    Account(Facet),
    Chain,
    Id,
    /// `CHAIN:AGENTID`.
    Key,
    Flag(Flag),
    Text(TextField, Anchor, bool),
    Bound(Number, Comparison),
    Version,
    Host,
    /// It takes all of a condition's values at once.
    SkillNames,
    SkillPhrase,
    Intent,
    Nested,
    Negated,
}

/// How a condition's values combine.
#[derive(Clone, Copy, PartialEq)]
enum Arity {
    One,
    Any,
    All,
    None,
}

struct Condition {
    value_type: &'static str,
    arity: Arity,
    test: Test,
    description: String,
}

#[derive(Default)]
struct Table(IndexMap<String, Condition>);

static CONDITIONS: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    table.add_skills();
    table.add_identity();
    table.add_texts();
    table.add_numbers();
    table.add_traits();
    table.add("and", "AgentWhereInput", Arity::All, Test::Nested, "All of these hold.");
    table.add("or", "AgentWhereInput", Arity::Any, Test::Nested, "At least one of these holds.");
    table.add(
        "not",
        "AgentWhereInput",
        Arity::One,
        Test::Negated,
        "This does not hold. An agent whose value is unknown fails a bound, and so passes its `not`.",
    );
    table
});

impl Table {
    fn add(
        &mut self,
        name: impl Into<String>,
        value_type: &'static str,
        arity: Arity,
        test: Test,
        description: impl Into<String>,
    ) {
        self.0.insert(name.into(), Condition { value_type, arity, test, description: description.into() });
    }

    fn add_skills(&mut self) {
        for (name, facet, what) in
            [("a2aSkills", Facet::A2aSkill, "A2A skills"), ("skills", Facet::Skill, "skills, from any source")]
        {
            self.add(
                format!("{name}_in"),
                "String",
                Arity::Any,
                Test::Has(facet),
                format!("The agent offers at least one of these {what}. Whole ids are compared, ignoring case."),
            );
            self.add(
                format!("{name}_all"),
                "String",
                Arity::All,
                Test::Has(facet),
                format!("The agent offers all of these {what}."),
            );
            self.add(
                format!("{name}_not_in"),
                "String",
                Arity::None,
                Test::Has(facet),
                format!("The agent offers none of these {what}."),
            );
            self.add(
                format!("{name}_under"),
                "String",
                Arity::Any,
                Test::Under(facet),
                format!(
                    "One of the agent's {what} is at or below one of these paths. A trailing `/` or `/*` is allowed."
                ),
            );
        }
        self.add(
            "skills_named",
            "String",
            Arity::Any,
            Test::SkillNames,
            "The last path segment of one of the agent's skills is one of these, whatever its case and separators.",
        );
        self.add("skills_match", "String", Arity::Any, Test::SkillPhrase, "For one of these phrases, a single skill has every word in its id or in its name, in any order and word form.");
        self.add(
            "intent_in",
            "String",
            Arity::Any,
            Test::Intent,
            "The agent meets one of these `intents`. An unknown one is an error.",
        );
        for facet in Facet::VARIANTS {
            if let Some(ListFilter { name, what }) = list_filter(*facet) {
                let description = format!("The agent has at least one of these {what}, compared like skill ids.");
                self.add(name, "String", Arity::Any, Test::Has(*facet), description);
            }
        }
    }

    fn add_identity(&mut self) {
        let account_forms = " A bare address matches on every chain, `CHAIN:0x…` and `eip155:CHAIN:0x…` on that chain; hex case is ignored.";
        for (name, value_type, test, note) in [
            ("chainId", "Int", Test::Chain, " Off-chain agents have 0."),
            ("agentId", "String", Test::Id, ""),
            ("agentCategory", "String", Test::Has(Facet::Category), ""),
            ("agentAccount", "String", Test::Account(Facet::Account), account_forms),
            ("eoaAgentAccount", "String", Test::Account(Facet::AccountController), account_forms),
            ("agentIdentityOwnerAccount", "String", Test::Account(Facet::Owner), account_forms),
            ("eoaAgentIdentityOwnerAccount", "String", Test::Account(Facet::OwnerController), account_forms),
        ] {
            self.add(name, value_type, Arity::One, test, format!("`{name}` equals this.{note}"));
            self.add(format!("{name}_in"), value_type, Arity::Any, test, format!("`{name}` equals one of these."));
        }
        self.add("id_in", "ID", Arity::Any, Test::Key, "`id` is one of these.");
        self.add("copyGroup", "ID", Arity::One, Test::Has(Facet::CopyGroup), "`copyGroup` equals this.");
        self.add(
            "host_in",
            "String",
            Arity::Any,
            Test::Host,
            "An endpoint or interface is on one of these hosts, or on a subdomain of one.",
        );
        self.add("publisher", "String", Arity::One, Test::Has(Facet::Publisher), "`publisher` equals this.");
        self.add("did", "String", Arity::One, Test::Has(Facet::Did), "`did` equals this.");
    }

    fn add_texts(&mut self) {
        for (name, field, suffix, anchor) in [
            ("agentName", TextField::Name, "contains", Anchor::Anywhere),
            ("agentName", TextField::Name, "starts_with", Anchor::Start),
            ("agentName", TextField::Name, "ends_with", Anchor::End),
            ("description", TextField::Description, "contains", Anchor::Anywhere),
            ("agentCategory", TextField::Category, "contains", Anchor::Anywhere),
            ("did", TextField::Did, "contains", Anchor::Anywhere),
        ] {
            let meaning = format!("`{name}` {} this literal text", suffix.replace('_', " "));
            self.add(
                format!("{name}_{suffix}"),
                "String",
                Arity::One,
                Test::Text(field, anchor, false),
                format!("{meaning}. An empty string is ignored."),
            );
            self.add(
                format!("{name}_{suffix}_nocase"),
                "String",
                Arity::One,
                Test::Text(field, anchor, true),
                format!("{meaning}, ignoring case."),
            );
        }
    }

    fn add_numbers(&mut self) {
        for (name, number) in [
            ("createdAtTime", Number::CreatedAt),
            ("updatedAtTime", Number::UpdatedAt),
            ("firstSeenAt", Number::FirstSeenAt),
            ("healthSince", Number::HealthSince),
            ("lastChangedAt", Number::LastChangedAt),
            ("reviewerCount", Number::ReviewerCount),
            ("rating", Number::Rating),
            ("feedbackCount", Number::FeedbackCount),
            ("feedbackAverageScore", Number::FeedbackAverage),
            ("validationPendingCount", Number::ValidationsPending),
            ("validationCompletedCount", Number::ValidationsCompleted),
            ("validationRequestedCount", Number::ValidationsRequested),
            ("atiOverallScore", Number::AtiScore),
            ("atiComputedAt", Number::AtiComputedAt),
            ("trustLedgerScore", Number::LedgerScore),
            ("trustLedgerBadgeCount", Number::LedgerBadges),
            ("trustLedgerOverallRank", Number::LedgerOverallRank),
            ("trustLedgerCapabilityRank", Number::LedgerCapabilityRank),
            ("rate", Number::LowestRate),
        ] {
            let value_type = if is_fractional(number) { "Float" } else { "Int" };
            for (suffix, comparison, relation) in COMPARISONS {
                // "Unchanged for a month" must hold for an agent that has never changed.
                let (number, description) = match (number, comparison) {
                    (Number::LastChangedAt, Comparison::Below | Comparison::AtMost) => {
                        (Number::UnchangedSince, format!("`{name}`, or without one `firstSeenAt`, is {relation} this."))
                    }
                    _ => (number, format!("`{name}` is known and {relation} this.")),
                };
                self.add(
                    format!("{name}_{suffix}"),
                    value_type,
                    Arity::One,
                    Test::Bound(number, comparison),
                    description,
                );
            }
        }
    }

    fn add_traits(&mut self) {
        for (name, flag, what) in [
            ("hasA2aEndpoint", Flag::HasA2aEndpoint, "has an A2A endpoint"),
            ("callable", Flag::Callable, "is `callable`"),
            ("installable", Flag::Installable, "has a package"),
            ("deprecated", Flag::Deprecated, "is `deprecated`"),
            ("mcp", Flag::Mcp, "offers MCP"),
            ("x402support", Flag::X402, "takes x402 payments"),
            ("active", Flag::Active, "says that it is active"),
            ("is8004Agent", Flag::Is8004Agent, "has a name that ends with `8004-agent.eth`"),
        ] {
            self.add(
                name,
                "Boolean",
                Arity::One,
                Test::Flag(flag),
                format!("Whether the agent {what}. `false` includes unknown."),
            );
        }
        self.add("origin_in", "Origin", Arity::Any, Test::Has(Facet::Origin), "The agent came in one of these ways.");
        self.add(
            "checks_passed",
            "Check",
            Arity::All,
            Test::Has(Facet::PassedCheck),
            "All of these checks have passed.",
        );
        self.add(
            "reviewedBy_in",
            "String",
            Arity::Any,
            Test::Account(Facet::Reviewer),
            "One of these accounts has given the agent a rating that is not revoked.",
        );
        self.add("health_in", "Health", Arity::Any, Test::Has(Facet::Health), "`health` is one of these.");
        for (name, facet, description) in [
            ("registrationState_in", Facet::RegistrationState, "`indexing.registration.state` is one of these."),
            ("cardState_in", Facet::CardState, "`indexing.card.state` is one of these."),
        ] {
            self.add(name, "FetchState", Arity::Any, Test::Has(facet), description);
        }
        self.add(
            "trustLevel_in",
            "TrustLevel",
            Arity::Any,
            Test::Has(Facet::TrustLevel),
            "The agent declares one of these trust levels.",
        );
        self.add(
            "currency_in",
            "String",
            Arity::Any,
            Test::Has(Facet::Currency),
            "A skill is priced in one of these currencies, ignoring case.",
        );
        self.add(
            "version_range",
            "String",
            Arity::One,
            Test::Version,
            "`version` is in this semver range, such as `>=1.2.0 <2.0.0`. A bare version means equality.",
        );
    }
}

fn is_fractional(number: Number) -> bool {
    matches!(number, Number::FeedbackAverage | Number::LowestRate | Number::Rating)
}

/// The conditions as the client wrote them.
pub struct AgentWhereInput(Value);

pub fn to_filter(ctx: &Context<'_>, input: Option<AgentWhereInput>) -> Result<Filter> {
    input.map_or_else(|| Ok(Filter::default()), |input| read_conditions(&input.0, Some(&super::app(ctx).intents)))
}

/// Without `intents`, as inside an intent, `intent_in` is refused.
pub fn read_conditions(input: &Value, intents: Option<&Intents>) -> Result<Filter> {
    all_conditions(input, &Reading { intents, expanded_weight: Cell::new(0) })
}

struct Reading<'a> {
    intents: Option<&'a Intents>,
    /// A short name can stand for a heavy filter, so that is weighed before it is copied.
    expanded_weight: Cell<usize>,
}

impl Reading<'_> {
    fn intent(&self, name: &str) -> Result<Filter> {
        let intents = self.intents.ok_or_else(|| bad_input("an intent cannot name another with `intent_in`"))?;
        let unknown = || {
            bad_input(format!("`intent_in`: there is no intent `{}`; the field `intents` lists them", excerpt(name)))
        };
        let filter = &intents.0.get(name.trim()).ok_or_else(unknown)?.filter;
        self.expanded_weight.update(|weight| weight + filter.weight().max(1));
        check_weight(self.expanded_weight.get())?;
        Ok(filter.clone())
    }
}

fn skill_phrase(phrase: &str) -> Result<Filter> {
    let words = NeededWords::of_phrase(phrase);
    if words.0.len() > SEARCH_WORDS {
        return Err(Kind::OverLimit
            .because(format!("a phrase of `skills_match` has more than the limit of {SEARCH_WORDS} words")));
    }
    Ok(Filter::SkillPhrase(words))
}

fn all_conditions(input: &Value, reading: &Reading) -> Result<Filter> {
    let Value::Object(conditions) = input else { return Err(bad_input("`where` must be an object")) };
    let given = conditions.iter().filter(|(_, value)| **value != Value::Null);
    given.map(|(name, value)| condition(name, value, reading)).collect::<Result<_>>().map(Filter::All)
}

/// The filter for one field of `AgentWhereInput`.
fn condition(name: &str, value: &Value, reading: &Reading) -> Result<Filter> {
    let known = CONDITIONS.0.get(name).ok_or_else(|| bad_input(format!("`where` has no condition `{name}`")))?;
    let values = match value {
        Value::List(values) if known.arity != Arity::One => values,
        single => std::slice::from_ref(single),
    };
    check_list_length(name, values.len())?;
    let wrong_type = || bad_input(format!("`{name}` takes values of type {}", known.value_type));
    if matches!(known.test, Test::SkillNames) {
        let names = values
            .iter()
            .map(|value| if let Value::String(name) = value { Ok(name.as_str()) } else { Err(wrong_type()) });
        return Ok(Filter::skills_named(names.collect::<Result<Vec<_>>>()?));
    }
    let mut parts = values
        .iter()
        .map(|value| known.test.filter(name, value, reading)?.ok_or_else(wrong_type))
        .collect::<Result<Vec<_>>>()?;
    Ok(match known.arity {
        Arity::One => parts.pop().unwrap_or_default(),
        Arity::Any => Filter::Any(parts),
        Arity::All => Filter::All(parts),
        Arity::None => Filter::Any(parts).negated(),
    })
}

impl Test {
    /// `None` for a value of the wrong type.
    fn filter(self, name: &str, value: &Value, reading: &Reading) -> Result<Option<Filter>> {
        Ok(match (self, value) {
            (Self::Has(facet), Value::String(text)) => Some(Filter::has(facet, text)),
            (Self::Has(facet), Value::Enum(item)) => Some(Filter::has(facet, item)),
            (Self::Under(facet), Value::String(path)) => Some(Filter::Has(facet, Matcher::under(path))),
            (Self::Account(facet), Value::String(account)) => Some(Filter::account(facet, account)),
            (Self::SkillPhrase, Value::String(phrase)) => Some(skill_phrase(phrase)?),
            (Self::Intent, Value::String(name)) => Some(reading.intent(name)?),
            (Self::Host, Value::String(host)) => Some(Filter::host(host)),
            (Self::Chain, Value::Number(id)) => id.as_i64().map(Filter::chain),
            (Self::Id, Value::String(id)) => Some(Filter::has(Facet::Id, &AgentId::canonical(id))),
            (Self::Key, Value::String(id)) => {
                Some(id.trim().parse().map_or(Filter::Any(Vec::new()), |key| Filter::key(&key)))
            }
            (Self::Flag(flag), Value::Boolean(wanted)) => Some(Filter::flag(flag, *wanted)),
            (Self::Text(field, anchor, ignore_case), Value::String(needle)) => {
                Some(Filter::text(field, anchor, needle, ignore_case))
            }
            (Self::Bound(number, comparison), Value::Number(bound)) => {
                let bound = if is_fractional(number) { bound.as_f64().map(sortable_float) } else { bound.as_i64() };
                bound.map(|bound| Filter::compared(number, comparison, bound))
            }
            (Self::Version, Value::String(range)) => {
                let range = VersionRange::parse(range)
                    .map_err(|error| bad_input(format!("`{name}` is not a semver range: {error}")))?;
                Some(Filter::Has(Facet::Version, Matcher::VersionIn(range)))
            }
            (Self::Nested, nested @ Value::Object(_)) => Some(all_conditions(nested, reading)?),
            (Self::Negated, nested @ Value::Object(_)) => Some(all_conditions(nested, reading)?.negated()),
            _ => None,
        })
    }
}

impl InputType for AgentWhereInput {
    type RawValueType = Self;

    fn type_name() -> Cow<'static, str> {
        "AgentWhereInput".into()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        registry.create_input_type::<Self, _>(MetaTypeId::InputObject, |registry| {
            for register in [
                ID::create_type_info,
                Check::create_type_info,
                Origin::create_type_info,
                Health::create_type_info,
                TrustLevel::create_type_info,
            ] {
                register(registry);
            }
            let fields = CONDITIONS.0.iter().map(|(name, Condition { value_type, arity, description, .. })| {
                let field_type =
                    if *arity == Arity::One { (*value_type).to_owned() } else { format!("[{value_type}!]") };
                input_field(name, field_type, description)
            });
            input_object::<Self>(
                "All conditions given must hold. A null one is ignored, and an empty `_in` list matches nothing.",
                fields,
            )
        })
    }

    fn parse(value: Option<Value>) -> InputValueResult<Self> {
        Ok(Self(value.unwrap_or_default()))
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }

    fn as_raw_value(&self) -> Option<&Self> {
        Some(self)
    }
}
