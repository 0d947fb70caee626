//! How far has something that is derived from the agents got?

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};

use super::entities::bookmarks::{self, Column};
use super::log::LogPosition;
use super::{Result, Store, Txn, bulk};
use crate::agent::AgentKey;
use crate::document::PLAN_VERSION;

/// The name of the fetch plan's bookmark.
pub const PLAN: &str = "fetch plan";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// Of the code that derives it. Under another version the work starts over.
    pub version: i64,
    /// The last log entry that is accounted for, once the scan has ended.
    pub position: LogPosition,
    pub scan: Option<Scan>,
}

/// A pass over all stored agents that is under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub last_read: Option<AgentKey>,
}

async fn find(db: &impl ConnectionTrait, name: &str) -> Result<Option<Bookmark>> {
    let Some(row) = bookmarks::Entity::find_by_id(name).one(db).await? else { return Ok(None) };
    let scan = row.scan.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Some(Bookmark { version: row.version, position: LogPosition { seq: row.seq, tag: row.tag }, scan }))
}

impl Store {
    pub async fn bookmark(&self, name: &str) -> Result<Option<Bookmark>> {
        find(&self.reader, name).await
    }
}

impl Txn<'_> {
    pub async fn bookmark(&self, name: &str) -> Result<Option<Bookmark>> {
        find(&self.db, name).await
    }

    pub async fn put_bookmark(&self, name: &str, bookmark: &Bookmark) -> Result<()> {
        let row = bookmarks::Model {
            name: name.to_owned(),
            version: bookmark.version,
            seq: bookmark.position.seq,
            tag: bookmark.position.tag,
            scan: bookmark.scan.as_ref().map(serde_json::to_string).transpose()?,
        };
        bulk::upsert(&self.db, &[row]).await
    }

    /// A write plans its own agents, so a plan that was current before it is current after it.
    pub(super) async fn carry_plan(&self, from: LogPosition, to: LogPosition) -> Result<()> {
        bookmarks::Entity::update_many()
            .col_expr(Column::Seq, Expr::val(to.seq))
            .col_expr(Column::Tag, Expr::val(to.tag))
            .filter(Column::Name.eq(PLAN))
            .filter(Column::Version.eq(PLAN_VERSION))
            .filter(Column::Seq.eq(from.seq))
            .exec(&self.db)
            .await?;
        Ok(())
    }
}
