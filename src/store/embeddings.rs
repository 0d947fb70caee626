//! The queue of texts to embed, and their vectors, by model and digest.

use std::collections::HashMap;

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, Select, UpdateMany};
use serde::Serialize;

use super::entities::embedding_models;
use super::entities::embeddings::{self, Column};
use super::{Result, Store, Txn, bulk};

/// A text's `wanted_at` is renewed no more often than this, since that rewrites its vector's row.
const RENEWAL_SECONDS: i64 = 86_400;

#[derive(Clone, Debug)]
pub struct WaitingText {
    pub digest: u64,
    pub text: String,
    /// Lower is sooner.
    pub priority: i64,
}

pub struct StoredVector {
    pub digest: u64,
    pub serial: i64,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EmbeddingProgress {
    #[serde(skip)]
    pub model_id: i64,
    #[serde(skip)]
    pub last_serial: i64,
    pub model: String,
    pub embedded_texts: u64,
    pub pending_texts: u64,
    pub error: Option<String>,
}

fn of_model(model: i64) -> Select<embeddings::Entity> {
    embeddings::Entity::find().filter(Column::Model.eq(model))
}

fn waiting(model: i64) -> Select<embeddings::Entity> {
    of_model(model).filter(Column::Serial.is_null())
}

fn update(model: i64, digests: impl IntoIterator<Item = i64>) -> UpdateMany<embeddings::Entity> {
    embeddings::Entity::update_many().filter(Column::Model.eq(model)).filter(Column::Digest.is_in(digests))
}

impl Txn<'_> {
    /// Queues the texts that the model has not met, and marks the others as still wanted.
    pub async fn want_texts(&self, model: i64, texts: Vec<WaitingText>) -> Result<()> {
        let now = self.store.clock.now();
        for chunk in texts.chunks(bulk::ROWS_PER_STATEMENT) {
            let known = of_model(model).filter(Column::Digest.is_in(chunk.iter().map(|text| text.digest as i64)));
            let known = known.select_only().columns([Column::Digest, Column::WantedAt]).into_tuple::<(i64, i64)>();
            let wanted_at: HashMap<i64, i64> = known.all(&self.db).await?.into_iter().collect();
            let stale: Vec<i64> =
                wanted_at.iter().filter(|(_, at)| **at < now - RENEWAL_SECONDS).map(|(digest, _)| *digest).collect();
            if !stale.is_empty() {
                update(model, stale).col_expr(Column::WantedAt, Expr::val(now)).exec(&self.db).await?;
            }
            let new = chunk.iter().filter(|text| !wanted_at.contains_key(&(text.digest as i64)));
            let rows = new.map(|text| embeddings::Model {
                model,
                digest: text.digest as i64,
                wanted_at: now,
                priority: text.priority,
                text: Some(text.text.clone()),
                ..Default::default()
            });
            bulk::upsert(&self.db, &Vec::from_iter(rows)).await?;
        }
        Ok(())
    }

    /// Forgets the texts, of any model, that no agent has had since this time.
    pub async fn forget_texts_unwanted_since(&self, time: i64) -> Result<()> {
        embeddings::Entity::delete_many().filter(Column::WantedAt.lt(time)).exec(&self.db).await?;
        Ok(())
    }

    async fn update_model(&self, model: i64, change: impl FnOnce(&mut embedding_models::Model)) -> Result<()> {
        let row = embedding_models::Entity::find_by_id(model).one(&self.db).await?;
        let mut row = row.unwrap_or(embedding_models::Model { id: model, ..Default::default() });
        change(&mut row);
        bulk::upsert(&self.db, &[row]).await
    }
}

impl Store {
    pub async fn use_embedding_model(&self, model: i64, name: &str) -> Result<()> {
        let txn = self.begin().await?;
        txn.update_model(model, |row| {
            name.clone_into(&mut row.name);
            row.used_at = self.clock.now();
        })
        .await?;
        txn.commit().await.map(drop)
    }

    /// Of this model, or else of the one used last. `None` if none was ever used.
    pub async fn embedding_progress(&self, model: Option<i64>) -> Result<Option<EmbeddingProgress>> {
        let models = model.map_or_else(embedding_models::Entity::find, embedding_models::Entity::find_by_id);
        let Some(row) = models.order_by_desc(embedding_models::Column::UsedAt).one(&self.reader).await? else {
            return Ok(None);
        };
        let embedded = of_model(row.id).filter(Column::Serial.is_not_null());
        Ok(Some(EmbeddingProgress {
            embedded_texts: embedded.select_only().column(Column::Serial).count(&self.reader).await?,
            pending_texts: waiting(row.id).select_only().column(Column::Priority).count(&self.reader).await?,
            model_id: row.id,
            last_serial: row.last_serial,
            model: row.name,
            error: row.error,
        }))
    }

    /// Leased texts count too.
    pub async fn has_waiting_texts(&self, model: i64) -> Result<bool> {
        Ok(waiting(model).one(&self.reader).await?.is_some())
    }

    /// Leases the most useful texts that nobody else is embedding.
    pub async fn claim_texts(&self, model: i64, limit: usize, lease_seconds: i64) -> Result<Vec<WaitingText>> {
        let now = self.clock.now();
        let free = waiting(model).filter(Column::LeasedUntil.lte(now)).order_by_asc(Column::Priority);
        if free.clone().one(&self.reader).await?.is_none() {
            return Ok(Vec::new());
        }
        let txn = self.begin().await?;
        let rows = free.limit(limit as u64).all(&txn.db).await?;
        let leased = update(model, rows.iter().map(|row| row.digest));
        leased.col_expr(Column::LeasedUntil, Expr::val(now + lease_seconds)).exec(&txn.db).await?;
        txn.commit().await?;
        let text = |row: embeddings::Model| WaitingText {
            digest: row.digest as u64,
            text: row.text.unwrap_or_default(),
            priority: row.priority,
        };
        Ok(rows.into_iter().map(text).collect())
    }

    /// Moves the end of the texts' leases to `seconds` from now; 0 gives them up.
    pub async fn extend_text_leases(&self, model: i64, texts: &[WaitingText], seconds: i64) -> Result<()> {
        let txn = self.begin().await?;
        let held = update(model, texts.iter().map(|text| text.digest as i64));
        held.col_expr(Column::LeasedUntil, Expr::val(self.clock.now() + seconds)).exec(&txn.db).await?;
        txn.commit().await.map(drop)
    }

    /// Puts texts back behind their equals, so that one which always fails holds up no others.
    pub async fn fail_texts(&self, model: i64, texts: &[WaitingText], error: &str) -> Result<()> {
        let txn = self.begin().await?;
        update(model, texts.iter().map(|text| text.digest as i64))
            .col_expr(Column::LeasedUntil, Expr::val(0_i64))
            .col_expr(Column::Priority, Expr::cust("priority + 1"))
            .exec(&txn.db)
            .await?;
        txn.update_model(model, |row| row.error = Some(error.to_owned())).await?;
        txn.commit().await.map(drop)
    }

    /// Stores a vector for each of the texts.
    pub async fn put_vectors(&self, model: i64, texts: &[WaitingText], vectors: Vec<Vec<u8>>) -> Result<()> {
        let txn = self.begin().await?;
        let mut serial = 0;
        txn.update_model(model, |row| {
            serial = row.last_serial;
            row.last_serial += texts.len() as i64;
            row.error = None;
        })
        .await?;
        let rows = texts.iter().zip(vectors).zip(serial + 1..).map(|((text, vector), serial)| embeddings::Model {
            model,
            digest: text.digest as i64,
            wanted_at: self.clock.now(),
            serial: Some(serial),
            vector: Some(vector),
            ..Default::default()
        });
        bulk::upsert(&txn.db, &Vec::from_iter(rows)).await?;
        txn.commit().await.map(drop)
    }

    /// The next vectors in the order in which they were stored.
    pub async fn vectors_after(&self, model: i64, serial: i64) -> Result<Vec<StoredVector>> {
        let newer = of_model(model).filter(Column::Serial.is_not_null()).filter(Column::Serial.gt(serial));
        let newer = newer.order_by_asc(Column::Serial).limit(2000).select_only();
        let rows: Vec<(i64, i64, Vec<u8>)> =
            newer.columns([Column::Digest, Column::Serial, Column::Vector]).into_tuple().all(&self.reader).await?;
        Ok(rows
            .into_iter()
            .map(|(digest, serial, bytes)| StoredVector { digest: digest as u64, serial, bytes })
            .collect())
    }
}
