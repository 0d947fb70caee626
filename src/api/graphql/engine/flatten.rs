//! Field collection: rewrites an operation to plain fields. Fragments are expanded, skipped fields left out,
//! and fields with one response key merged.

use async_graphql::indexmap::IndexMap;
use async_graphql::parser::types::{
    Directive, ExecutableDocument, Field, OperationDefinition, Selection, SelectionSet,
};
use async_graphql::{Name, Positioned, ServerError, Value, Variables};
use async_graphql_value::Value as Written;

/// Every object is also asked for its type, last and under this key, which no client can spell.
/// async-graphql would give null for an object whose fields were all skipped or have all failed.
pub const TYPE_KEY: &str = "#type";

pub fn flattened(
    document: &ExecutableDocument,
    operation: &Positioned<OperationDefinition>,
    variables: &Variables,
) -> Result<Positioned<OperationDefinition>, ServerError> {
    let OperationDefinition { ty, variable_definitions, selection_set, .. } = &operation.node;
    let flat = OperationDefinition {
        ty: *ty,
        variable_definitions: variable_definitions.clone(),
        directives: Vec::new(),
        selection_set: Flattener::new(document, Some(variables)).merged(selection_set, &[])?,
    };
    Ok(Positioned::new(flat, operation.pos))
}

/// Refuses one response key for different fields or arguments, even where one of them is skipped.
/// async-graphql's validation finds only some of those.
pub fn check_fields_can_merge(document: &ExecutableDocument) -> Result<(), ServerError> {
    let flattener = Flattener::new(document, None);
    for (_, operation) in document.operations.iter() {
        flattener.merged(&operation.node.selection_set, &[])?;
    }
    Ok(())
}

/// The fields that the client selected, in a selection set that has been flattened.
pub fn fields_of(selections: &SelectionSet) -> impl Iterator<Item = &Field> {
    selections.items.iter().filter_map(|selection| match &selection.node {
        Selection::Field(field) if field.node.response_key().node != TYPE_KEY => Some(&field.node),
        _ => None,
    })
}

type Selections = Positioned<SelectionSet>;
/// By response key: the first such field, and the selections of the later ones.
type Collected<'a> = IndexMap<&'a Name, (&'a Positioned<Field>, Vec<&'a Selections>), foldhash::fast::RandomState>;

struct Flattener<'a> {
    document: &'a ExecutableDocument,
    /// Without them, no field is skipped.
    variables: Option<&'a Variables>,
    type_key: Name,
    typename: Name,
}

impl<'a> Flattener<'a> {
    fn new(document: &'a ExecutableDocument, variables: Option<&'a Variables>) -> Self {
        Self { document, variables, type_key: Name::new(TYPE_KEY), typename: Name::new("__typename") }
    }

    fn merged(&self, first: &'a Selections, others: &[&'a Selections]) -> Result<Selections, ServerError> {
        if first.node.items.is_empty() {
            return Ok(first.clone());
        }
        let mut collected = Collected::default();
        for selections in [&first].into_iter().chain(others) {
            self.collect(selections, &mut collected)?;
        }
        let mut items = Vec::with_capacity(collected.len() + 1);
        for (field, later) in collected.into_values() {
            items.push(selected(Field {
                alias: field.node.alias.clone(),
                name: field.node.name.clone(),
                arguments: field.node.arguments.clone(),
                directives: Vec::new(),
                selection_set: self.merged(&field.node.selection_set, &later)?,
            }));
        }
        items.push(selected(Field {
            alias: Some(Positioned::new(self.type_key.clone(), first.pos)),
            name: Positioned::new(self.typename.clone(), first.pos),
            arguments: Vec::new(),
            directives: Vec::new(),
            selection_set: Selections::default(),
        }));
        Ok(Positioned::new(SelectionSet { items }, first.pos))
    }

    /// Neither schema has an interface or a union, so a valid fragment always applies.
    fn collect(&self, selections: &'a Selections, collected: &mut Collected<'a>) -> Result<(), ServerError> {
        for selection in &selections.node.items {
            if selection.node.directives().iter().any(|directive| self.leaves_out(&directive.node)) {
                continue;
            }
            match &selection.node {
                Selection::Field(field) => {
                    let key = &field.node.response_key().node;
                    if let Some((first, later)) = collected.get_mut(key) {
                        check_same(first, field)?;
                        later.push(&field.node.selection_set);
                    } else {
                        collected.insert(key, (field, Vec::new()));
                    }
                }
                Selection::InlineFragment(inline) => self.collect(&inline.node.selection_set, collected)?,
                Selection::FragmentSpread(spread) => {
                    if let Some(fragment) = self.document.fragments.get(&spread.node.fragment_name.node) {
                        self.collect(&fragment.node.selection_set, collected)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn leaves_out(&self, directive: &Directive) -> bool {
        let Some(variables) = self.variables else { return false };
        let holds = match directive.get_argument("if").map(|condition| &condition.node) {
            Some(Written::Variable(name)) => variables.get(name) == Some(&Value::Boolean(true)),
            literal => literal == Some(&Written::Boolean(true)),
        };
        match directive.name.node.as_str() {
            "skip" => holds,
            "include" => !holds,
            _ => false,
        }
    }
}

fn selected(field: Field) -> Positioned<Selection> {
    let place = field.response_key().pos;
    Positioned::new(Selection::Field(Positioned::new(field, place)), place)
}

fn check_same(first: &Positioned<Field>, later: &Positioned<Field>) -> Result<(), ServerError> {
    let has_argument = |(name, value): &(Positioned<Name>, Positioned<Written>)| {
        first.node.get_argument(&name.node).is_some_and(|own| own.node == value.node)
    };
    let reason = if first.node.name.node != later.node.name.node {
        format!("`{}` and `{}` are different fields", first.node.name.node, later.node.name.node)
    } else if first.node.arguments.len() != later.node.arguments.len() || !later.node.arguments.iter().all(has_argument)
    {
        "they have different arguments".to_owned()
    } else {
        return Ok(());
    };
    let message = format!(
        "the fields under `{}` conflict, because {reason}; give them different aliases",
        first.node.response_key().node
    );
    Err(ServerError { locations: vec![first.pos, later.pos], ..ServerError::new(message, None) })
}
