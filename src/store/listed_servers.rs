//! Which servers has each view listed, and when did they go?

use std::collections::HashMap;

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

pub use super::entities::listed_servers::Model as ListedServer;
use super::entities::listed_servers::{Column, Entity};
use super::{Result, Store, Txn, bulk};

impl Txn<'_> {
    pub async fn put_servers(&self, servers: &[ListedServer]) -> Result<()> {
        bulk::upsert(&self.db, servers).await
    }

    /// For those that a scan has met. One that was listed before keeps the time at which it entered.
    pub async fn date_entries(&self, servers: &mut [ListedServer]) -> Result<()> {
        for of_view in servers.chunk_by_mut(|left, right| left.view_name == right.view_name) {
            for servers in of_view.chunks_mut(bulk::ROWS_PER_STATEMENT) {
                let named = Column::Name.is_in(servers.iter().map(|server| &server.name));
                let in_view = Entity::find().filter(Column::ViewName.eq(&servers[0].view_name)).filter(named);
                let listed = in_view.filter(Column::GoneAt.is_null()).all(&self.db).await?;
                let known: HashMap<_, _> = listed.into_iter().map(|row| (row.name, row.entered_at)).collect();
                for server in servers {
                    server.entered_at = known.get(&server.name).copied().unwrap_or(Some(self.store.clock.now()));
                }
            }
        }
        Ok(())
    }

    /// Marks as gone those of the names that the view has listed.
    pub async fn drop_servers(&self, view: &str, names: &[String]) -> Result<()> {
        for names in names.chunks(bulk::ROWS_PER_STATEMENT) {
            let gone = Entity::update_many().col_expr(Column::GoneAt, Expr::val(self.store.clock.now()));
            let named = gone.filter(Column::ViewName.eq(view)).filter(Column::Name.is_in(names));
            named.filter(Column::GoneAt.is_null()).exec(&self.db).await?;
        }
        Ok(())
    }

    pub async fn doubt_servers(&self) -> Result<()> {
        Entity::update_many().col_expr(Column::IsInDoubt, Expr::val(true)).exec(&self.db).await?;
        Ok(())
    }

    pub async fn drop_doubted_servers(&self) -> Result<()> {
        let gone = Entity::update_many().col_expr(Column::GoneAt, Expr::val(self.store.clock.now()));
        gone.filter(Column::IsInDoubt.eq(true)).filter(Column::GoneAt.is_null()).exec(&self.db).await?;
        Ok(())
    }
}

impl Store {
    /// The names of up to `limit` that have entered a view since a time without a write.
    pub async fn entered_servers(&self, view: &str, since: i64, limit: usize) -> Result<Vec<String>> {
        let entered = Entity::find().filter(Column::ViewName.eq(view)).filter(Column::EnteredAt.gte(since));
        Ok(entered.limit(limit as u64).all(&self.scanner).await?.into_iter().map(|row| row.name).collect())
    }

    /// Those that have left a view since a time, by name.
    pub async fn gone_servers(&self, view: &str, since: i64, after: &str, limit: usize) -> Result<Vec<ListedServer>> {
        let gone = Entity::find().filter(Column::ViewName.eq(view)).filter(Column::GoneAt.gte(since));
        // PostgreSQL refuses a NUL, and no stored name has one.
        let later = gone.filter(Column::Name.gt(after.replace('\0', ""))).order_by_asc(Column::Name);
        Ok(later.limit(limit as u64).all(&self.scanner).await?)
    }

    pub async fn prune_gone_servers(&self, cutoff: i64) -> Result<()> {
        if Entity::find().filter(Column::GoneAt.lt(cutoff)).one(&self.reader).await?.is_none() {
            return Ok(());
        }
        let txn = self.begin().await?;
        Entity::delete_many().filter(Column::GoneAt.lt(cutoff)).exec(&txn.db).await?;
        txn.commit().await.map(drop)
    }
}
