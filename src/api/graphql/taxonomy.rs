//! `oasfSkills` and `oasfDomains`: the paths that agents in the catalogue declare, with their ancestors.

#![allow(clippy::too_many_arguments, reason = "the existing client fixes these fields' arguments")]

use std::collections::BTreeMap;

use async_graphql::{Context, Object, SimpleObject};

use super::agent::charge_list;
use super::paging::named_direction;
use super::{Scope, app};
use crate::agent::{Direction, Facet, Matcher, Search, fold_id};
use crate::api::error::Result;
use crate::api::wire::offset;

/// Only the commonest ids are considered, which bounds the work.
const MAX_PATHS: usize = 50_000;
const MAX_SEGMENTS: usize = 16;

/// A node of a taxonomy.
#[derive(SimpleObject)]
#[graphql(concrete(name = "OasfSkill", params(Skills)), concrete(name = "OasfDomain", params(Domains)))]
struct Node<T: Send + Sync> {
    /// The whole path.
    key: String,
    /// The last segment.
    name_key: Option<String>,
    /// Always null: OASF renumbers its entries between versions.
    uid: Option<i64>,
    /// The last segment in a readable form.
    caption: Option<String>,
    /// The parent's last segment; null at the top.
    extends_key: Option<String>,
    /// The first segment.
    category: Option<String>,
    #[graphql(skip)]
    _tree: std::marker::PhantomData<T>,
}

struct Skills;
struct Domains;

fn caption(segment: &str) -> String {
    let capitalized = segment.split(['_', '-']).filter(|word| !word.is_empty()).map(|word| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    });
    capitalized.collect::<Vec<_>>().join(" ")
}

impl<T: Send + Sync> Node<T> {
    fn new(key: &str) -> Self {
        let segment = |from_end: usize| key.rsplit('/').nth(from_end).map(str::to_owned);
        Self {
            key: key.to_owned(),
            caption: segment(0).as_deref().map(caption),
            name_key: segment(0),
            uid: None,
            extends_key: segment(1),
            category: key.split('/').next().map(str::to_owned),
            _tree: std::marker::PhantomData,
        }
    }

    fn field(&self, name: &str) -> Option<&str> {
        match name.to_ascii_lowercase().as_str() {
            "namekey" => self.name_key.as_deref(),
            "caption" => self.caption.as_deref(),
            "extendskey" => self.extends_key.as_deref(),
            "category" => self.category.as_deref(),
            _ => Some(&self.key),
        }
    }
}

/// `wanted` holds the filters on `key`, `nameKey`, `category` and `extendsKey`. In the `declared`
/// facet every id counts; in `other`, only those with a path's shape.
async fn nodes<T: Send + Sync + 'static>(
    ctx: &Context<'_>,
    (declared, other): (Facet, Option<Facet>),
    wanted: [Option<String>; 4],
    (limit, skip): (Option<i64>, Option<i64>),
    (order_by, direction): (Option<String>, Option<String>),
) -> Result<Vec<Node<T>>> {
    let (limit, skip) = (app(ctx).page_size("limit", limit, 1000)?, offset("offset", skip)?);
    let direction = named_direction(direction.as_deref(), Direction::Ascending)?;
    let everyone = Scope::of(ctx).search(Search::default()).await?;
    let work = move || {
        let mut ids = everyone.counts(declared, &Matcher::under(""), MAX_PATHS)?;
        ids.extend(
            other
                .map(|facet| everyone.counts(facet, &Matcher::Contains("/".to_owned()), MAX_PATHS))
                .transpose()?
                .unwrap_or_default(),
        );
        let is_path =
            |id: &&str| id.split('/').count() <= MAX_SEGMENTS && id.split('/').all(|segment| !segment.is_empty());
        let mut paths = BTreeMap::new();
        for id in ids.iter().map(|(id, _)| id.as_str()).filter(is_path) {
            for path in id.match_indices('/').map(|(end, _)| &id[..end]).chain([id]) {
                paths.entry(fold_id(path)).or_insert(path);
            }
        }
        let is_wanted = |node: &Node<T>| {
            let mut filters = ["key", "nameKey", "category", "extendsKey"].into_iter().zip(&wanted);
            filters.all(|(name, wanted)| {
                wanted.as_ref().is_none_or(|wanted| node.field(name).map(fold_id) == Some(fold_id(wanted)))
            })
        };
        let mut nodes: Vec<Node<T>> = paths.into_values().map(Node::new).filter(is_wanted).collect();
        nodes.sort_by_cached_key(|node| node.field(order_by.as_deref().unwrap_or_default()).map(str::to_lowercase));
        if direction == Direction::Descending {
            nodes.reverse();
        }
        Ok(nodes.into_iter().skip(skip).take(limit).collect::<Vec<_>>())
    };
    let nodes = app(ctx).catalogue.compute(work).await?;
    charge_list(ctx, nodes.len(), nodes.iter().map(|node| 3 * node.key.len()).sum()).map(|()| nodes)
}

#[derive(Default)]
pub struct TaxonomyQuery;

#[Object]
impl TaxonomyQuery {
    /// The OASF and path-shaped skills that agents declare, with their ancestors.
    async fn oasf_skills(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this path.")] key: Option<String>,
        #[graphql(desc = "Only this last segment.")] name_key: Option<String>,
        #[graphql(desc = "Only this first segment.")] category: Option<String>,
        #[graphql(desc = "Only children of this segment.")] extends_key: Option<String>,
        #[graphql(desc = "The page size; 1,000 by default.")] limit: Option<i64>,
        #[graphql(desc = "Nodes to pass over.")] offset: Option<i64>,
        #[graphql(desc = "A field of the result; `key` by default.")] order_by: Option<String>,
        #[graphql(desc = "`ASC` or `DESC` in any case; `ASC` by default.")] order_direction: Option<String>,
    ) -> Result<Vec<Node<Skills>>> {
        nodes(
            ctx,
            (Facet::OasfSkill, Some(Facet::Skill)),
            [key, name_key, category, extends_key],
            (limit, offset),
            (order_by, order_direction),
        )
        .await
    }

    /// The OASF domains that agents declare, with their ancestors.
    async fn oasf_domains(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this path.")] key: Option<String>,
        #[graphql(desc = "Only this last segment.")] name_key: Option<String>,
        #[graphql(desc = "Only this first segment.")] category: Option<String>,
        #[graphql(desc = "Only children of this segment.")] extends_key: Option<String>,
        #[graphql(desc = "The page size; 1,000 by default.")] limit: Option<i64>,
        #[graphql(desc = "Nodes to pass over.")] offset: Option<i64>,
        #[graphql(desc = "A field of the result; `key` by default.")] order_by: Option<String>,
        #[graphql(desc = "`ASC` or `DESC` in any case; `ASC` by default.")] order_direction: Option<String>,
    ) -> Result<Vec<Node<Domains>>> {
        nodes(
            ctx,
            (Facet::OasfDomain, None),
            [key, name_key, category, extends_key],
            (limit, offset),
            (order_by, order_direction),
        )
        .await
    }
}
