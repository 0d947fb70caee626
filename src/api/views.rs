//! A view is a named `where`, served under `/views/NAME`. The whole catalogue is the view without a name.

use std::sync::Arc;

use anyhow::anyhow;

use super::graphql::{Engine, Intents, read_where};
use crate::agent::Filter;
use crate::settings::Settings;

pub struct View {
    pub name: String,
    pub filter: Filter,
}

impl View {
    pub fn all(settings: &Settings, intents: &Intents, engine: &Engine) -> anyhow::Result<Vec<Arc<Self>>> {
        let mut views = vec![Arc::new(Self { name: String::new(), filter: Filter::default() })];
        for (name, conditions) in &settings.views {
            let filter = read_where(conditions.clone(), Some(intents), engine)
                .map_err(|error| anyhow!("the view `{name}`: {error}"))?;
            views.push(Arc::new(Self { name: name.clone(), filter }));
        }
        Ok(views)
    }

    pub fn is_whole(&self) -> bool {
        self.name.is_empty()
    }

    /// Where `path` is served for this view.
    pub fn route(&self, path: &str) -> String {
        if self.is_whole() { path.to_owned() } else { format!("/views/{}{path}", self.name) }
    }

    /// Every search through a view takes its filter from here.
    pub fn within(&self, filter: Filter) -> Filter {
        Filter::All(vec![self.filter.clone(), filter])
    }
}
