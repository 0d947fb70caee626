//! Rewrites a valid operation to plain fields: fragments are expanded, skipped fields left out, and fields
//! with one response key merged. Each field then runs once, so its answer can be written at once.

use async_graphql::indexmap::IndexMap;
use async_graphql::parser::types::{
    Directive, ExecutableDocument, Field, OperationDefinition, Selection, SelectionSet,
};
use async_graphql::{Name, Positioned, Value, Variables};
use async_graphql_value::Value as Written;

pub fn flattened(
    document: &ExecutableDocument,
    operation: &Positioned<OperationDefinition>,
    variables: &Variables,
) -> Positioned<OperationDefinition> {
    let OperationDefinition { ty, variable_definitions, selection_set, .. } = &operation.node;
    let selection_set = Flattener { document, variables }.merged(selection_set, &[]);
    let flat = OperationDefinition {
        ty: *ty,
        variable_definitions: variable_definitions.clone(),
        directives: Vec::new(),
        selection_set,
    };
    Positioned::new(flat, operation.pos)
}

/// The fields of a selection set that has been flattened.
pub fn fields_of(selections: &SelectionSet) -> impl Iterator<Item = &Field> {
    selections.items.iter().filter_map(|selection| match &selection.node {
        Selection::Field(field) => Some(&field.node),
        _ => None,
    })
}

type Selections = Positioned<SelectionSet>;
/// By response key: the first such field, and the selections of the later ones.
type Collected<'a> = IndexMap<&'a Name, (&'a Positioned<Field>, Vec<&'a Selections>), foldhash::fast::RandomState>;

struct Flattener<'a> {
    document: &'a ExecutableDocument,
    variables: &'a Variables,
}

impl<'a> Flattener<'a> {
    fn merged(&self, first: &'a Selections, others: &[&'a Selections]) -> Selections {
        let mut collected = Collected::default();
        self.collect(first, &mut collected);
        others.iter().for_each(|selections| self.collect(selections, &mut collected));
        let items = collected.into_values().map(|(field, later)| {
            let flat = Field {
                alias: field.node.alias.clone(),
                name: field.node.name.clone(),
                arguments: field.node.arguments.clone(),
                directives: Vec::new(),
                selection_set: self.merged(&field.node.selection_set, &later),
            };
            Positioned::new(Selection::Field(Positioned::new(flat, field.pos)), field.pos)
        });
        Positioned::new(SelectionSet { items: items.collect() }, first.pos)
    }

    /// Neither schema has an interface or a union, so a valid fragment always applies.
    fn collect(&self, selections: &'a Selections, collected: &mut Collected<'a>) {
        for selection in &selections.node.items {
            if selection.node.directives().iter().any(|directive| self.leaves_out(&directive.node)) {
                continue;
            }
            match &selection.node {
                Selection::Field(field) => match collected.get_mut(&field.node.response_key().node) {
                    None => drop(collected.insert(&field.node.response_key().node, (field, Vec::new()))),
                    Some((first, later)) if first.node.name.node == field.node.name.node => {
                        later.push(&field.node.selection_set);
                    }
                    // Validation lets some of these clashes through, and then the first field wins.
                    Some(_) => {}
                },
                Selection::InlineFragment(inline) => self.collect(&inline.node.selection_set, collected),
                Selection::FragmentSpread(spread) => {
                    if let Some(fragment) = self.document.fragments.get(&spread.node.fragment_name.node) {
                        self.collect(&fragment.node.selection_set, collected);
                    }
                }
            }
        }
    }

    fn leaves_out(&self, directive: &Directive) -> bool {
        let holds = match directive.get_argument("if").map(|condition| &condition.node) {
            Some(Written::Variable(name)) => self.variables.get(name) == Some(&Value::Boolean(true)),
            literal => literal == Some(&Written::Boolean(true)),
        };
        match directive.name.node.as_str() {
            "skip" => holds,
            "include" => !holds,
            _ => false,
        }
    }
}
