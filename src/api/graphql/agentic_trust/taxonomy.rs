//! `oasfSkills` and `oasfDomains`: the paths that agents in the catalogue declare, with their ancestors.

use std::collections::BTreeMap;

use async_graphql::{Context, Object, SimpleObject};

use crate::agent::{Direction, Facet, Matcher, Search, fold_id};
use crate::api::graphql::Scope;
use crate::api::graphql::engine::charges::charge_list;
use crate::api::graphql::engine::lists::List;
use crate::api::graphql::paging::ListArguments;
use crate::catalogue::error::Result;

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

/// Where a taxonomy's paths come from.
trait Tree: Send + Sync + 'static {
    /// Every id of this facet is a path.
    const DECLARED: Facet;
    /// The ids of this facet count if they have a path's shape.
    const OTHER: Option<Facet>;
}

impl Tree for Skills {
    const DECLARED: Facet = Facet::OasfSkill;
    const OTHER: Option<Facet> = Some(Facet::Skill);
}

impl Tree for Domains {
    const DECLARED: Facet = Facet::OasfDomain;
    const OTHER: Option<Facet> = None;
}

struct Wanted {
    key: Option<String>,
    name_key: Option<String>,
    category: Option<String>,
    extends_key: Option<String>,
}

impl Wanted {
    fn accepts<T: Tree>(&self, node: &Node<T>) -> bool {
        let agrees = |wanted: &Option<String>, found: Option<&String>| {
            wanted.as_ref().is_none_or(|wanted| found.is_some_and(|found| fold_id(found) == fold_id(wanted)))
        };
        agrees(&self.key, Some(&node.key))
            && agrees(&self.name_key, node.name_key.as_ref())
            && agrees(&self.category, node.category.as_ref())
            && agrees(&self.extends_key, node.extends_key.as_ref())
    }
}

async fn nodes<T: Tree>(ctx: &Context<'_>, wanted: Wanted, arguments: ListArguments) -> Result<List<Node<T>>> {
    let limit = arguments.limit_or(ctx, 1000)?;
    let skip = arguments.skip()?;
    let direction = arguments.direction_or(Direction::Ascending)?;
    let order_by = arguments.order_by;
    let everyone = Scope::of(ctx).search(Search::default()).await?;
    let work = move |_: &_| {
        let mut ids = everyone.counts(T::DECLARED, &Matcher::under(""), MAX_PATHS)?;
        ids.extend(
            T::OTHER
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
        let mut nodes: Vec<Node<T>> = paths.into_values().map(Node::new).filter(|node| wanted.accepts(node)).collect();
        nodes.sort_by_cached_key(|node| node.field(order_by.as_deref().unwrap_or_default()).map(str::to_lowercase));
        if direction == Direction::Descending {
            nodes.reverse();
        }
        Ok(nodes.into_iter().skip(skip).take(limit).collect::<Vec<_>>())
    };
    let nodes = Scope::of(ctx).permit().compute(work).await?;
    charge_list(ctx, nodes.len(), nodes.iter().map(|node| 3 * node.key.len()).sum()).map(|()| nodes.into())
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
    ) -> Result<List<Node<Skills>>> {
        nodes(
            ctx,
            Wanted { key, name_key, category, extends_key },
            ListArguments { limit, offset, order_by, order_direction },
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
    ) -> Result<List<Node<Domains>>> {
        nodes(
            ctx,
            Wanted { key, name_key, category, extends_key },
            ListArguments { limit, offset, order_by, order_direction },
        )
        .await
    }
}
