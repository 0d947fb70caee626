//! The promises of both GraphQL schemas.

use std::collections::{BTreeMap, BTreeSet};

use async_graphql::parser::parse_schema;
use async_graphql::parser::types::{InputValueDefinition, TypeKind, TypeSystemDefinition};

use crate::support::*;

const SCHEMA: &str = include_str!("../../schema.graphql");
const SUBGRAPH: &str = include_str!("../../subgraph.graphql");

/// Every type, field, argument and enum value by its path: its type, whether it is an input, and
/// whether it is described.
pub fn members(schema: &str) -> BTreeMap<String, (String, bool, bool)> {
    let mut members = BTreeMap::new();
    for definition in parse_schema(schema).unwrap().definitions {
        let TypeSystemDefinition::Type(definition) = definition else { continue };
        let (name, is_described) = (definition.node.name.node, definition.node.description.is_some());
        let input = |owner: &str, value: &InputValueDefinition| {
            (format!("{owner}.{}", value.name), (value.ty.to_string(), true, value.description.is_some()))
        };
        members.insert(
            name.to_string(),
            (format!("{:?}", std::mem::discriminant(&definition.node.kind)), false, is_described),
        );
        match definition.node.kind {
            TypeKind::Object(object) => {
                for field in object.fields.iter().map(|field| &field.node) {
                    let path = format!("{name}.{}", field.name);
                    members.extend(field.arguments.iter().map(|argument| input(&path, &argument.node)));
                    members.insert(path, (field.ty.to_string(), false, field.description.is_some()));
                }
            }
            TypeKind::InputObject(object) => {
                members.extend(object.fields.iter().map(|field| input(&name, &field.node)))
            }
            TypeKind::Enum(list) => members.extend(list.values.iter().map(|item| {
                (format!("{name}.{}", item.node.value), (String::new(), false, item.node.description.is_some()))
            })),
            _ => {}
        }
    }
    members
}

/// What is gone or changed, and new inputs that an old request would lack.
fn breaking_changes(old: &str, new: &str) -> BTreeSet<String> {
    let (old, new) = (members(old), members(new));
    let is_kept = |path: &String, (was, is_input, _): &(String, bool, bool)| {
        new.get(path).is_some_and(|(now, ..)| {
            now == was || if *is_input { format!("{now}!") == *was } else { *now == format!("{was}!") }
        })
    };
    let lost = old.iter().filter(|(path, member)| !is_kept(path, member));
    let required = new.iter().filter(|(path, (now, is_input, _))| {
        *is_input
            && now.ends_with('!')
            && !old.contains_key(*path)
            && old.contains_key(path.rsplit_once('.').unwrap().0)
    });
    lost.chain(required).map(|(path, _)| path.clone()).collect()
}

#[tokio::test]
async fn the_schema_files_are_current() {
    let catalogue = Catalogue::on(None, "");
    assert!(catalogue.run(&["schema"]).await == SCHEMA, "run: cargo run -- schema > schema.graphql");
    assert!(
        catalogue.run(&["schema", "--subgraph"]).await == SUBGRAPH,
        "run: cargo run -- schema --subgraph > subgraph.graphql"
    );
}

#[test]
fn the_subgraph_schema_does_not_break_its_baseline() {
    assert_eq!(breaking_changes(&fixture("released-subgraph.graphql"), SUBGRAPH), BTreeSet::new());
}

#[test]
fn the_schema_breaks_neither_the_clients_contract_nor_the_released_schema() {
    assert_eq!(breaking_changes(&fixture("client-contract.graphql"), SCHEMA), BTreeSet::new());
    assert_eq!(breaking_changes(&fixture("released-schema.graphql"), SCHEMA), BTreeSet::new());
    let found = breaking_changes(
        "type Q { a(x: Int): Int! b: Int c: E } enum E { A B }",
        "type Q { a(x: Int!, y: Int!): Int c: E! } enum E { A }",
    );
    assert_eq!(Vec::from_iter(found), ["E.B", "Q.a", "Q.a.x", "Q.a.y", "Q.b"]);
}

#[test]
fn everything_in_the_schemas_has_a_description() {
    for schema in [SCHEMA, SUBGRAPH] {
        let undescribed: Vec<String> =
            members(schema).into_iter().filter(|(_, (.., is_described))| !is_described).map(|(path, _)| path).collect();
        assert_eq!(undescribed, Vec::<String>::new());
    }
}
