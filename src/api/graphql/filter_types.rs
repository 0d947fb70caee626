//! What the filter types of both schemas share. They are registered by hand, from tables.

use async_graphql::InputType;
use async_graphql::registry::{MetaInputValue, MetaType};

use crate::agent::Comparison;

/// Each comparison's suffix, and its words in a description.
pub const COMPARISONS: [(&str, Comparison, &str); 4] = [
    ("gt", Comparison::Above, "above"),
    ("gte", Comparison::AtLeast, "at least"),
    ("lt", Comparison::Below, "below"),
    ("lte", Comparison::AtMost, "at most"),
];

pub fn input_field(name: &str, field_type: String, description: &str) -> MetaInputValue {
    MetaInputValue {
        name: name.to_owned(),
        description: Some(description.to_owned()),
        ty: field_type,
        deprecation: Default::default(),
        default_value: None,
        visible: None,
        inaccessible: false,
        tags: Vec::new(),
        is_secret: false,
        directive_invocations: Vec::new(),
    }
}

pub fn input_object<T: InputType>(description: &str, fields: impl Iterator<Item = MetaInputValue>) -> MetaType {
    MetaType::InputObject {
        name: T::type_name().into_owned(),
        description: Some(description.to_owned()),
        input_fields: fields.map(|field| (field.name.clone(), field)).collect(),
        visible: None,
        inaccessible: false,
        tags: Vec::new(),
        rust_typename: Some(std::any::type_name::<T>()),
        oneof: false,
        directive_invocations: Vec::new(),
    }
}
