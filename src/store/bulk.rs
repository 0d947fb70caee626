//! Statements over many rows, cut to fit the databases' limits on parameters.
//! One that fails may leave some rows written, so its transaction must be dropped.

use sea_orm::sea_query::{Expr, ExprTrait, OnConflict, Query};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityTrait, IdenStatic, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, QueryOrder, QuerySelect, Select, Statement, Value,
};

use super::{BATCH_BYTES, Result};

pub const ROWS_PER_STATEMENT: usize = 500;

/// Groups items, given with their sizes, so that a group ends with the item that fills it.
pub fn batches<T>(sized: impl Iterator<Item = (T, usize)>) -> impl Iterator<Item = Vec<T>> {
    let mut sized = sized.fuse();
    std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && batch.len() < 2 * ROWS_PER_STATEMENT
            && let Some((item, size)) = sized.next()
        {
            batch.push(item);
            bytes += size;
        }
        (!batch.is_empty()).then_some(batch)
    })
}

fn key_columns<E: EntityTrait>() -> Vec<E::Column> {
    E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column).collect()
}

/// Inserts the rows, replacing any that have the same key.
pub async fn upsert<M: ModelTrait>(db: &impl ConnectionTrait, rows: &[M]) -> Result<()> {
    write(db, rows, Some(replacing::<M::Entity>())).await
}

/// Inserts rows whose keys are new, which SQLite does faster.
pub async fn insert<M: ModelTrait>(db: &impl ConnectionTrait, rows: &[M]) -> Result<()> {
    write(db, rows, None).await
}

async fn write<M: ModelTrait>(db: &impl ConnectionTrait, rows: &[M], on_conflict: Option<OnConflict>) -> Result<()> {
    let backend = db.get_database_backend();
    let mut sql = String::new();
    let mut rows_in_sql = 0;
    for chunk in rows.chunks(ROWS_PER_STATEMENT) {
        // Writing the SQL is costly, so chunks of the same length share it.
        if chunk.len() != rows_in_sql {
            sql = insert_sql(backend, chunk, on_conflict.clone());
            rows_in_sql = chunk.len();
        }
        db.execute_raw(Statement::from_sql_and_values(backend, &sql, chunk.iter().flat_map(values_of))).await?;
    }
    Ok(())
}

fn values_of<M: ModelTrait>(row: &M) -> impl Iterator<Item = Value> {
    <M::Entity as EntityTrait>::Column::iter().map(|column| row.get(column))
}

fn replacing<E: EntityTrait>() -> OnConflict {
    let keys = key_columns::<E>();
    let others: Vec<_> =
        E::Column::iter().filter(|column| keys.iter().all(|key| key.as_str() != column.as_str())).collect();
    let mut on_conflict = OnConflict::columns(keys);
    if others.is_empty() {
        on_conflict.do_nothing()
    } else {
        on_conflict.update_columns(others)
    };
    on_conflict
}

fn insert_sql<M: ModelTrait>(backend: DbBackend, rows: &[M], on_conflict: Option<OnConflict>) -> String {
    let mut insert = Query::insert();
    insert.into_table(M::Entity::default()).columns(<M::Entity as EntityTrait>::Column::iter());
    for row in rows {
        insert.values_panic(values_of(row).map(Expr::val));
    }
    if let Some(on_conflict) = on_conflict {
        insert.on_conflict(on_conflict);
    }
    backend.build(&insert).sql
}

/// The rows of `select` whose `column` is one of `values`.
pub async fn find_in<E: EntityTrait, V: Clone + Into<Value>>(
    db: &impl ConnectionTrait,
    select: Select<E>,
    column: E::Column,
    values: &[V],
) -> Result<Vec<E::Model>> {
    let mut found = Vec::new();
    for chunk in values.chunks(ROWS_PER_STATEMENT) {
        found.extend(select.clone().filter(column.is_in(chunk.iter().cloned())).all(db).await?);
    }
    Ok(found)
}

/// A condition for exactly these rows' keys.
fn has_key_of<M: ModelTrait>(rows: &[M]) -> Condition {
    let keys = key_columns::<M::Entity>();
    let is_row = |row: &M| keys.iter().fold(Condition::all(), |all, key| all.add(ColumnTrait::eq(key, row.get(*key))));
    rows.iter().fold(Condition::any(), |any, row| any.add(is_row(row)))
}

/// SQLite limits the depth of an expression, and each key adds a level.
const KEYS_PER_STATEMENT: usize = 100;

/// The stored rows with the same keys as `wanted`.
pub async fn find_like<E: EntityTrait>(db: &impl ConnectionTrait, wanted: &[E::Model]) -> Result<Vec<E::Model>> {
    let mut found = Vec::new();
    for chunk in wanted.chunks(KEYS_PER_STATEMENT) {
        found.extend(E::find().filter(has_key_of(chunk)).all(db).await?);
    }
    Ok(found)
}

/// Deletes the rows with the same keys as `rows`.
pub async fn delete<M: ModelTrait>(db: &impl ConnectionTrait, rows: &[M]) -> Result<()> {
    for chunk in rows.chunks(KEYS_PER_STATEMENT) {
        M::Entity::delete_many().filter(has_key_of(chunk)).exec(db).await?;
    }
    Ok(())
}

/// Sets one column in those rows with the same keys as `rows` that exist.
pub async fn set_where_key_of<M: ModelTrait>(
    db: &impl ConnectionTrait,
    rows: &[M],
    column: <M::Entity as EntityTrait>::Column,
    value: bool,
) -> Result<()> {
    for chunk in rows.chunks(KEYS_PER_STATEMENT) {
        M::Entity::update_many().col_expr(column, Expr::val(value)).filter(has_key_of(chunk)).exec(db).await?;
    }
    Ok(())
}

/// The next rows of `select` in key order.
pub async fn page_after<E: EntityTrait>(
    db: &impl ConnectionTrait,
    select: Select<E>,
    after: Option<&E::Model>,
    limit: u64,
) -> Result<Vec<E::Model>> {
    Ok(ordered_after(select, after).limit(limit).all(db).await?)
}

pub fn ordered_after<E: EntityTrait>(mut select: Select<E>, after: Option<&E::Model>) -> Select<E> {
    let keys = key_columns::<E>();
    if let Some(row) = after {
        let columns = Expr::tuple(keys.iter().map(|key| Expr::col(*key)));
        select = select.filter(columns.gt(Expr::tuple(keys.iter().map(|key| Expr::val(row.get(*key))))));
    }
    keys.into_iter().fold(select, QueryOrder::order_by_asc)
}
