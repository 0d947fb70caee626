//! The tables. Times are Unix seconds unless named otherwise. Agents' text is always inside JSON,
//! whose escapes keep NUL characters away from PostgreSQL.

macro_rules! entity {
    ($(#[$meta:meta])* $module:ident, $table:tt { $($fields:tt)* }) => {
        $(#[$meta])*
        pub mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model { $($fields)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

entity! {
    agents, "agents" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        /// The log entry that made this state.
        pub seq: i64,
        /// `Sources` as JSON, with its long texts in `shared_texts`.
        pub sources: String,
    }
}

entity! {
    /// An entry holds the state before it. The state after it is in its successor, or in `agents`.
    changes, "changes" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub seq: i64,
        /// Random, so that a position from another database or timeline is never mistaken for ours.
        pub tag: i64,
        pub logged_at: i64,
        pub chain_id: i64,
        pub agent_id: String,
        pub previous_seq: Option<i64>,
        pub sources_before: Option<String>,
    }
}

entity! {
    fetches, "fetches" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
        /// A short hash by which `target` is found.
        pub digest: i64,
        pub target: String,
        pub host: String,
        /// Null once immutable content has arrived.
        pub due_at: Option<i64>,
        /// Without a holder, the fetch waits for its host until then.
        pub leased_until: i64,
        pub lease_holder: Option<i64>,
        pub attempted_at: Option<i64>,
        pub succeeded_at: Option<i64>,
        /// `FetchMemory` as JSON.
        pub state: Option<String>,
        /// A few words for why the last attempt failed, by which failures are grouped.
        pub cause: Option<String>,
        /// Until then, an MCP server is not asked for its tools, and a card is sought only where it was.
        pub reread_at: i64,
        /// Of the last probe, if that was answered.
        pub response_ms: Option<i64>,
    }
}

entity! {
    /// The events of one log entry under one topic.
    agent_events, "agent_events" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub seq: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub topic: i64,
        pub noticed_at: i64,
        /// A reorg that reaches this block takes them back.
        pub block: Option<i64>,
        /// Of their JSON.
        pub bytes: i64,
        /// A list of `Event` as JSON inside a JSON string, so that agents with one document share it in `shared_texts`.
        pub events: String,
    }
}

entity! {
    /// A time in which one address was seen to be up, or down. It outlasts the address's row in `fetches`.
    health_spans, "health_spans" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub digest: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub starts_at: i64,
        pub ends_at: i64,
        pub is_up: bool,
    }
}

entity! {
    /// Hosts that asked to be left alone.
    host_pauses, "host_pauses" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub host: String,
        pub ends_at: i64,
    }
}

entity! {
    /// Which agents name which target.
    fetch_links, "fetch_links" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub fetch_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        /// The agent does not have the fetch's latest outcome yet.
        pub is_behind: bool,
    }
}

entity! {
    /// The unlogged times of each agent that came through a registry protocol.
    presences, "presences" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        pub seen_at_ms: i64,
        pub ttl_ms: Option<i64>,
        pub expires_at_ms: Option<i64>,
    }
}

entity! {
    blocks, "blocks" {
        /// `agent`, `host`, `owner` or `copy-group`.
        #[sea_orm(primary_key, auto_increment = false)]
        pub kind: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
    }
}

entity! {
    /// One row: the pass that takes the latest change of the blocks or of the sources' order to every stored agent.
    block_sweeps, "block_sweeps" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
        /// The last agent that it has reached, as `CHAIN:AGENTID`.
        pub last_read: Option<String>,
        pub changed_agents: i64,
        pub is_finished: bool,
    }
}

entity! {
    chains, "chains" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        pub registry: String,
        pub indexed_block: Option<i64>,
        pub head_block: Option<i64>,
        /// Why the chain is not current.
        pub error: Option<String>,
        pub skipped_logs: i64,
        pub leased_until: i64,
        pub lease_holder: Option<i64>,
        /// A `SyncState`, as the last poll left it.
        pub state: Option<String>,
        pub polled_at: Option<i64>,
        /// Until when the next run of `index` is expected.
        pub followed_until: i64,
        /// A block for which another process waits.
        pub wanted_block: Option<i64>,
        /// `Coverage` as JSON.
        pub coverage: Option<String>,
    }
}

entity! {
    /// Hashes of recently indexed blocks, by which a reorg is found.
    chain_checkpoints, "chain_checkpoints" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub block: i64,
        pub hash: String,
    }
}

entity! {
    /// What the range of blocks that ends at `block` overwrote.
    chain_undos, "chain_undos" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub block: i64,
        pub earlier: String,
    }
}

entity! {
    /// Metadata, feedback and validations.
    chain_records, "chain_records" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub kind: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub block_time: i64,
        pub block: i64,
        pub log_index: i64,
        pub score: Option<f64>,
        pub body: String,
    }
}

entity! {
    /// How far each thing that is derived into the store has followed the log.
    bookmarks, "bookmarks" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub version: i64,
        pub seq: i64,
        pub tag: i64,
        /// `Scan` as JSON, while one is under way.
        pub scan: Option<String>,
    }
}

entity! {
    applied_migrations, "seaql_migrations" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub version: String,
        pub applied_at: i64,
    }
}

entity! {
    embedding_models, "embedding_models" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
        pub name: String,
        /// When a process last started with this model.
        pub used_at: i64,
        /// The highest `serial` that was given to one of its vectors.
        pub last_serial: i64,
        /// Why the last attempt to embed failed.
        pub error: Option<String>,
    }
}

entity! {
    /// One text under one model: first waiting, then embedded.
    embeddings, "embeddings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub model: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub digest: i64,
        /// When an agent was last seen to have the text, to within a day.
        pub wanted_at: i64,
        /// Lower is sooner.
        pub priority: i64,
        pub leased_until: i64,
        /// Rises with each vector stored, so that a process can read those it lacks. Null while waiting.
        pub serial: Option<i64>,
        /// Without control characters. Null once embedded.
        pub text: Option<String>,
        pub vector: Option<Vec<u8>>,
    }
}

entity! {
    /// One reviewer's ratings of one agent.
    reviewers, "reviewers" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub reviewer: String,
        pub mean: f64,
        /// `Total` as JSON.
        pub total: String,
    }
}

entity! {
    /// An agent's feedback under one tag, from one reviewer or, with an empty `reviewer`, from all.
    tag_totals, "tag_totals" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub reviewer: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub tag_digest: i64,
        pub entries: i64,
        /// `TagTotal` as JSON.
        pub total: String,
    }
}

entity! {
    /// How pulling one source is going.
    pulls, "pulls" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub kind: String,
        /// The address may hold a key, so only this is stored.
        pub address_digest: i64,
        pub lease_holder: Option<i64>,
        pub leased_until: i64,
        /// The source asked not to be called before this.
        pub paused_until: i64,
        /// When the last pull ended, well or badly.
        pub attempted_at: Option<i64>,
        pub succeeded_at: Option<i64>,
        /// When a pull last asked for everything, and not only for changes.
        pub walked_at: Option<i64>,
        /// Where the next pull of changes starts, as JSON.
        pub checkpoint: Option<String>,
        pub error: Option<String>,
        pub warning: Option<String>,
        /// Among the sources. A lower one's records outrank a higher one's.
        pub place: i64,
        /// The last process to start did not have it in its settings.
        pub is_retired: bool,
        /// The newest block that a subgraph has shown.
        pub highest_block: Option<i64>,
    }
}

entity! {
    /// Which agents have a record from which source.
    pulled_agents, "pulled_agents" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub source: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        /// The last whole walk lacked it, with too many others to be believed.
        pub is_missing: bool,
    }
}

entity! {
    /// One row: the number by which other catalogues know this one.
    catalogue_id, "catalogue_id" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
    }
}

entity! {
    /// Agents that have gone, in case they come back.
    departures, "departures" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub chain_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: String,
        pub first_stored_at: i64,
        pub last_changed_at: Option<i64>,
        pub left_at: i64,
    }
}

entity! {
    /// The bare documents whose stored ids came from their files' paths.
    bare_ids, "bare_ids" {
        /// The id that the document's name and address give.
        #[sea_orm(primary_key, auto_increment = false)]
        pub by_content: String,
        /// Empty for an import.
        #[sea_orm(primary_key, auto_increment = false)]
        pub source: String,
        pub agent_id: String,
    }
}

entity! {
    shared_texts, "shared_texts" {
        /// The length and the SHA-256 of `literal`.
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        /// How often agents, events, log entries and undo entries name it.
        pub uses: i64,
        /// A JSON string, with its quotes.
        pub literal: String,
    }
}

entity! {
    /// A server that is, or was, in one view of the MCP registry's API.
    listed_servers, "listed_servers" {
        /// Empty for the whole catalogue.
        #[sea_orm(primary_key, auto_increment = false)]
        pub view_name: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub version: String,
        /// Set if a scan found it newly listed, as after a change of the view. No write tells of that.
        pub entered_at: Option<i64>,
        pub gone_at: Option<i64>,
        /// A scan of all agents is under way, and has not met it yet.
        pub is_in_doubt: bool,
    }
}
