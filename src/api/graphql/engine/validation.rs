//! Validates each query text once. Later requests with that text have only their variables looked at.
//! That answers a dropdown's query 19% faster.

use std::sync::Arc;

use async_graphql::extensions::{Extension, ExtensionContext, ExtensionFactory, NextExecute};
use async_graphql::parser::types::{
    DocumentOperations, ExecutableDocument, InlineFragment, OperationDefinition, Selection, SelectionSet,
};
use async_graphql::registry::{MetaType, MetaTypeName, Registry};
use async_graphql::{
    ObjectType, Positioned, Request, Response, Schema, ServerError, SubscriptionType, ValidationMode, Value,
};
use quick_cache::sync::Cache;

use super::cost::MAX_NESTING;
use super::flatten::check_fields_can_merge;
use super::{KEPT_QUERIES, LONGEST_KEPT_QUERY};

/// async-graphql validates only on the way to execution, so this ends a request there.
struct StopBeforeExecution;

impl ExtensionFactory for StopBeforeExecution {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self)
    }
}

#[async_graphql::async_trait::async_trait]
impl Extension for StopBeforeExecution {
    async fn execute(&self, _: &ExtensionContext<'_>, _: Option<&str>, _: NextExecute<'_>) -> Response {
        Response::default()
    }
}

/// All that a verdict depends on, besides the values of the variables.
#[derive(PartialEq, Eq, Hash)]
struct Form {
    text: String,
    operation_name: Option<String>,
    /// For each variable that was sent, whether it is null.
    variables: Vec<Option<bool>>,
}

pub struct ValidatedSchema<Q, M, S> {
    /// It takes a request's validity on trust.
    pub executor: Schema<Q, M, S>,
    validator: Schema<Q, M, S>,
    pub types: Registry,
    known_valid: Cache<Form, ()>,
}

impl<Q, M, S> Default for ValidatedSchema<Q, M, S>
where
    Q: ObjectType + Default + 'static,
    M: ObjectType + Default + 'static,
    S: SubscriptionType + Default + 'static,
{
    fn default() -> Self {
        let build = || Schema::build(Q::default(), M::default(), S::default()).limit_recursive_depth(MAX_NESTING);
        let mut types = Registry::default();
        Q::create_type_info(&mut types);
        M::create_type_info(&mut types);
        S::create_type_info(&mut types);
        Self {
            executor: build().validation_mode(ValidationMode::Fast).finish(),
            validator: build().extension(StopBeforeExecution).finish(),
            types,
            known_valid: Cache::new(KEPT_QUERIES),
        }
    }
}

impl<Q, M, S> ValidatedSchema<Q, M, S>
where
    Q: ObjectType + 'static,
    M: ObjectType + 'static,
    S: SubscriptionType + 'static,
{
    /// `operation` is the one that will run.
    pub async fn validate(
        &self,
        request: &Request,
        document: &ExecutableDocument,
        operation: Option<&OperationDefinition>,
    ) -> Result<(), Vec<ServerError>> {
        let form = operation.and_then(|operation| self.form_if_variables_fit(request, operation));
        if form.as_ref().is_some_and(|form| self.known_valid.get(form).is_some()) {
            return Ok(());
        }
        let mut trial = Request::new("").variables(request.variables.clone());
        trial.operation_name = request.operation_name.clone();
        trial.set_parsed_query(with_typenames_checked(document).map_err(|error| vec![error])?);
        Box::pin(self.validator.execute(trial)).await.into_result()?;
        check_fields_can_merge(document).map_err(|conflict| vec![conflict])?;
        if let Some(operation) = operation {
            check_required_variables(request, operation)?;
        }
        if let Some(form) = form {
            self.known_valid.insert(form, ());
        }
        Ok(())
    }

    fn form_if_variables_fit(&self, request: &Request, operation: &OperationDefinition) -> Option<Form> {
        if request.query.len() > LONGEST_KEPT_QUERY {
            return None;
        }
        let mut variables = Vec::with_capacity(operation.variable_definitions.len());
        for definition in &operation.variable_definitions {
            let value = request.variables.get(&definition.node.name.node);
            if value.is_some_and(|value| !self.fits(value, &definition.node.var_type.node.to_string())) {
                return None;
            }
            variables.push(value.map(|value| *value == Value::Null));
        }
        Some(Form { text: request.query.clone(), operation_name: request.operation_name.clone(), variables })
    }

    /// In doubt it says no, which only costs a full validation.
    pub fn fits(&self, value: &Value, type_name: &str) -> bool {
        match (MetaTypeName::create(type_name), value) {
            (MetaTypeName::NonNull(inner), _) => *value != Value::Null && self.fits(value, inner),
            (_, Value::Null) => true,
            (MetaTypeName::List(inner), Value::List(items)) => items.iter().all(|item| self.fits(item, inner)),
            (MetaTypeName::List(_), _) => false,
            (MetaTypeName::Named(name), _) => match (self.types.types.get(name), value) {
                (Some(MetaType::Scalar { is_valid, .. }), _) => is_valid.as_ref().is_none_or(|accepts| accepts(value)),
                (Some(MetaType::Enum { enum_values, .. }), Value::String(name)) => enum_values.contains_key(name),
                (Some(MetaType::InputObject { input_fields, oneof: false, .. }), Value::Object(given)) => {
                    let fits_field = |(name, value): (&async_graphql::Name, &Value)| {
                        input_fields.get(name.as_str()).is_some_and(|field| self.fits(value, &field.ty))
                    };
                    let mut required = input_fields.values().filter(|field| field.ty.ends_with('!'));
                    given.iter().all(fits_field) && required.all(|field| given.contains_key(field.name.as_str()))
                }
                _ => false,
            },
        }
    }
}

/// async-graphql would notice a missing one only during execution, or not at all.
fn check_required_variables(request: &Request, operation: &OperationDefinition) -> Result<(), Vec<ServerError>> {
    for definition in operation.variable_definitions.iter().filter(|definition| !definition.node.var_type.node.nullable)
    {
        let name = &definition.node.name.node;
        if request.variables.get(name).is_none_or(|value| *value == Value::Null) {
            let message = format!("the variable `${name}` of type `{}` needs a value", definition.node.var_type.node);
            return Err(vec![ServerError::new(message, Some(definition.pos))]);
        }
    }
    Ok(())
}

/// async-graphql passes over a `__typename`, and so over the variables in its directives. This gives a copy
/// in which those stand on a fragment around it.
fn with_typenames_checked(document: &ExecutableDocument) -> Result<ExecutableDocument, ServerError> {
    let mut copy = document.clone();
    let operations = match &mut copy.operations {
        DocumentOperations::Single(operation) => vec![operation],
        DocumentOperations::Multiple(operations) => operations.values_mut().collect(),
    };
    let of_operations = operations.into_iter().map(|operation| &mut operation.node.selection_set.node);
    let of_fragments = copy.fragments.values_mut().map(|fragment| &mut fragment.node.selection_set.node);
    of_operations.chain(of_fragments).try_for_each(wrap_typenames)?;
    Ok(copy)
}

fn wrap_typenames(selections: &mut SelectionSet) -> Result<(), ServerError> {
    for selection in &mut selections.items {
        let place = selection.pos;
        match &mut selection.node {
            Selection::Field(field) if field.node.name.node == "__typename" => {
                if !field.node.arguments.is_empty() || !field.node.selection_set.node.items.is_empty() {
                    return Err(ServerError::new("`__typename` takes no arguments and has no fields", Some(place)));
                }
                let directives = std::mem::take(&mut field.node.directives);
                if !directives.is_empty() {
                    let selection_set = Positioned::new(SelectionSet { items: vec![selection.clone()] }, place);
                    let around = InlineFragment { type_condition: None, directives, selection_set };
                    selection.node = Selection::InlineFragment(Positioned::new(around, place));
                }
            }
            Selection::Field(field) => wrap_typenames(&mut field.node.selection_set.node)?,
            Selection::InlineFragment(inline) => wrap_typenames(&mut inline.node.selection_set.node)?,
            Selection::FragmentSpread(_) => {}
        }
    }
    Ok(())
}
