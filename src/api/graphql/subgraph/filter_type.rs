//! graph-node's filter types: each field of an entity gets the suffixes of its kind.

use std::borrow::Cow;
use std::marker::PhantomData;

use async_graphql::indexmap::IndexMap;
use async_graphql::registry::{MetaTypeId, Registry};
use async_graphql::{Context, ID, InputType, InputValueResult, Value};

use super::condition::{Condition, Operand, Test};
use super::scalars::{BigDecimal, BigInt, Bytes};
use super::variables::drop_absent_variables;
use crate::agent::{Anchor, Comparison, Pattern};
use crate::api::graphql::filter_types::{COMPARISONS, input_field, input_object};
use crate::catalogue::error::{Result, bad_input};
use crate::text::printable::excerpt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Id,
    Text,
    Bytes,
    Whole,
    Decimal,
    Boolean,
    /// It can be compared only with null.
    Entity,
}

#[derive(Clone, Copy)]
enum Operator {
    Equals,
    In,
    Compared(Comparison),
    Like { anchor: Anchor, ignore_case: bool },
    ListContains,
}

enum Meaning<F: 'static> {
    Field {
        field: F,
        scalar: Scalar,
        operator: Operator,
        is_negated: bool,
    },
    /// The field is set, and its entity passes this filter.
    Child {
        field: F,
        filter: &'static FilterTable<F>,
    },
    And,
    Or,
}

struct Entry<F: 'static> {
    meaning: Meaning<F>,
    value_type: String,
    description: String,
}

pub struct FilterTable<F: 'static>(IndexMap<String, Entry<F>>);

impl Scalar {
    fn type_name(self) -> &'static str {
        match self {
            Self::Id => "ID",
            Self::Text | Self::Entity => "String",
            Self::Bytes => "Bytes",
            Self::Whole => "BigInt",
            Self::Decimal => "BigDecimal",
            Self::Boolean => "Boolean",
        }
    }

    fn read(self, name: &str, value: &Value) -> Result<Operand> {
        let text = match value {
            Value::String(text) => Cow::Borrowed(text),
            other => Cow::Owned(other.to_string()),
        };
        let operand = match (self, value) {
            (Self::Id, Value::String(_) | Value::Number(_)) => Some(Operand::id(&text)),
            (Self::Text, Value::String(_)) => Some(Operand::Text(text.to_string())),
            (Self::Bytes, Value::String(_)) => Bytes::read(&text).map(Operand::Text),
            (Self::Whole, _) => BigInt::read(&text).map(Operand::Whole),
            (Self::Decimal, _) => BigDecimal::read_scaled(&text).map(Operand::Decimal),
            (Self::Boolean, Value::Boolean(wanted)) => Some(Operand::Boolean(*wanted)),
            (Self::Entity, _) => return Err(bad_input(format!("`{name}` can be compared only with null"))),
            _ => None,
        };
        operand.ok_or_else(|| bad_input(format!("`{name}` takes a {}; got `{}`", self.type_name(), excerpt(&text))))
    }
}

impl<F: Copy> FilterTable<F> {
    pub fn new(type_name: &str) -> Self {
        let mut table = Self(IndexMap::new());
        table.add("and", Meaning::And, format!("[{type_name}]"), "All of these hold.");
        table.add("or", Meaning::Or, format!("[{type_name}]"), "At least one of these holds.");
        table
    }

    fn add(&mut self, name: &str, meaning: Meaning<F>, value_type: String, description: &str) {
        self.0.insert(name.to_owned(), Entry { meaning, value_type, description: description.to_owned() });
    }

    pub fn with_field(mut self, name: &str, field: F, scalar: Scalar) -> Self {
        let mut add = |suffix: &str, operator: Operator, is_negated: bool, words: &str| {
            let value_type = match operator {
                Operator::In => format!("[{}!]", scalar.type_name()),
                _ => scalar.type_name().to_owned(),
            };
            let meaning = Meaning::Field { field, scalar, operator, is_negated };
            self.add(&format!("{name}{suffix}"), meaning, value_type, &format!("`{name}` {words}."));
        };
        add("", Operator::Equals, false, "is this, or with null is unknown");
        add("_not", Operator::Equals, true, "is known, and is not this");
        if scalar != Scalar::Entity {
            add("_in", Operator::In, false, "is one of these");
            add("_not_in", Operator::In, true, "is known, and is none of these");
        }
        if !matches!(scalar, Scalar::Entity | Scalar::Boolean) {
            for (suffix, comparison, words) in COMPARISONS {
                add(&format!("_{suffix}"), Operator::Compared(comparison), false, &format!("is {words} this"));
            }
        }
        if scalar == Scalar::Text {
            for (suffix, anchor, place) in [
                ("contains", Anchor::Anywhere, "in it"),
                ("starts_with", Anchor::Start, "at its start"),
                ("ends_with", Anchor::End, "at its end"),
            ] {
                for (nocase, ignore_case, note) in [("", false, ""), ("_nocase", true, ", ignoring case")] {
                    let like = Operator::Like { anchor, ignore_case };
                    add(&format!("_{suffix}{nocase}"), like, false, &format!("has this {place}{note}"));
                    add(
                        &format!("_not_{suffix}{nocase}"),
                        like,
                        true,
                        &format!("is known, and lacks this {place}{note}"),
                    );
                }
            }
        }
        self
    }

    pub fn with_list(mut self, name: &str, field: F, scalar: Scalar) -> Self {
        for (suffix, is_negated, words) in [("contains", false, "all"), ("not_contains", true, "none")] {
            for nocase in ["", "_nocase"] {
                self.add(
                    &format!("{name}_{suffix}{nocase}"),
                    Meaning::Field { field, scalar, operator: Operator::ListContains, is_negated },
                    format!("[{}!]", scalar.type_name()),
                    &format!("`{name}` has {words} of these, ignoring case."),
                );
            }
        }
        self
    }

    pub fn with_child<Child: Entity<Field = F>>(mut self, name: &str, field: F) -> Self {
        let meaning = Meaning::Child { field, filter: Child::table() };
        self.add(
            &format!("{name}_"),
            meaning,
            Child::FILTER_NAME.to_owned(),
            &format!("`{name}` is known, and passes this."),
        );
        self.with_field(name, field, Scalar::Entity)
    }

    fn read(&self, input: &Value) -> Result<Condition<F>> {
        let Value::Object(fields) = input else { return Err(bad_input("a filter must be an object")) };
        fields.iter().map(|(name, value)| self.read_entry(name, value)).collect::<Result<_>>().map(Condition::All)
    }

    fn read_entry(&self, name: &str, value: &Value) -> Result<Condition<F>> {
        let entry = self.0.get(name).ok_or_else(|| bad_input(format!("the filter has no condition `{name}`")))?;
        let parts = || items(value).iter().map(|part| self.read(part)).collect::<Result<_>>();
        match (&entry.meaning, value) {
            (&Meaning::Field { field, operator: Operator::Equals, is_negated, .. }, Value::Null) => {
                let is_set = Condition::Field(field, Test::IsSet);
                Ok(if is_negated { is_set } else { is_set.negated() })
            }
            (_, Value::Null) => Err(bad_input(format!("`{name}` cannot be null"))),
            (Meaning::And, _) => parts().map(Condition::All),
            (Meaning::Or, _) => parts().map(Condition::Any),
            (Meaning::Child { field, filter }, _) => {
                Ok(Condition::All(vec![Condition::Field(*field, Test::IsSet), filter.read(value)?]))
            }
            (&Meaning::Field { field, scalar, operator, is_negated }, _) => {
                let tests = operator.tests(value, |value| scalar.read(name, value))?;
                let passed = tests.into_iter().map(|test| Condition::Field(field, test)).collect();
                Ok(if is_negated {
                    Condition::All(vec![Condition::Field(field, Test::IsSet), Condition::Any(passed).negated()])
                } else {
                    Condition::All(passed)
                })
            }
        }
    }
}

/// GraphQL takes one value in place of a list of one.
fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

impl Operator {
    fn tests(self, value: &Value, read: impl Fn(&Value) -> Result<Operand>) -> Result<Vec<Test>> {
        Ok(match self {
            Self::Equals => vec![Test::Among([read(value)?].into())],
            Self::In => vec![Test::Among(items(value).iter().map(read).collect::<Result<_>>()?)],
            Self::Compared(comparison) => vec![Test::Compared(comparison, read(value)?)],
            Self::Like { anchor, ignore_case } => {
                vec![Test::Like(Pattern::substring(anchor, read(value)?.as_text().unwrap_or_default(), ignore_case))]
            }
            Self::ListContains => items(value).iter().map(|item| read(item).map(Test::Has)).collect::<Result<_>>()?,
        })
    }
}

/// Something that can be filtered.
pub trait Entity: Send + Sync + 'static {
    type Field: Copy;
    const FILTER_NAME: &'static str;

    fn table() -> &'static FilterTable<Self::Field>;

    /// Registers the filter types that this one's table names.
    fn register_children(_: &mut Registry) {}
}

/// The conditions on an entity, as the client wrote them.
pub struct Where<E>(Value, PhantomData<E>);

/// The conditions, both read and as written.
pub fn read_where<E: Entity>(ctx: &Context<'_>, given: Option<Where<E>>) -> Result<(Condition<E::Field>, Value)> {
    let Some(Where(mut written, _)) = given else { return Ok((Condition::All(Vec::new()), Value::Null)) };
    drop_absent_variables(ctx, &mut written);
    Ok((E::table().read(&written)?, written))
}

impl<E: Entity> InputType for Where<E> {
    type RawValueType = Self;

    fn type_name() -> Cow<'static, str> {
        E::FILTER_NAME.into()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        registry.create_input_type::<Self, _>(MetaTypeId::InputObject, |registry| {
            for register in
                [ID::create_type_info, BigInt::create_type_info, BigDecimal::create_type_info, Bytes::create_type_info]
            {
                register(registry);
            }
            E::register_children(registry);
            let entries = E::table().0.iter();
            let fields = entries.map(|(name, entry)| input_field(name, entry.value_type.clone(), &entry.description));
            input_object::<Self>("All conditions given must hold. A null is a condition too.", fields)
        })
    }

    fn parse(value: Option<Value>) -> InputValueResult<Self> {
        Ok(Self(value.unwrap_or_default(), PhantomData))
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }

    fn as_raw_value(&self) -> Option<&Self> {
        Some(self)
    }
}
