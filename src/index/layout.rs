//! How an agent is laid out in tantivy.

use std::sync::LazyLock;

use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::{TantivyDocument, Term};

use super::{Result, terms};
use crate::agent::{AgentId, AgentKey, Facet, Number, TextField};
use crate::document::Assembled;

/// Raise this whenever the layout, or the reading of documents, changes: the index is then rebuilt.
pub const VERSION: u32 = 1;
pub const TOKENIZER: &str = "words";
/// tantivy cuts longer column values, so those are marked with this one and tested on the row.
pub const OVERSIZED: &[u8] = &[terms::SEPARATOR];
const MAX_COLUMN_BYTES: usize = 32 * 1024;

pub const CHAIN_COLUMN: &str = "chain";
/// The token id where it fits, which spares the look-up of a row to compare two agents.
pub const SMALL_ID_COLUMN: &str = "small_id";

pub struct Layout {
    pub schema: Schema,
    /// Every facet's values, as [`terms`] spells them.
    pub terms: Field,
    pub name_words: Field,
    pub skill_words: Field,
    pub description_words: Field,
    pub row: Field,
    pub documents: Field,
    chain: Field,
    small_id: Field,
    numbers: [Field; Number::ALL.len()],
    texts: [Field; TextField::ALL.len()],
}

pub static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(IndexRecordOption::Basic);
    let words = TextOptions::default().set_indexing_options(indexing.set_fieldnorms(false));
    Layout {
        terms: schema.add_bytes_field("terms", INDEXED),
        name_words: schema.add_text_field("name_words", words.clone()),
        skill_words: schema.add_text_field("skill_words", words.clone()),
        description_words: schema.add_text_field("description_words", words),
        row: schema.add_bytes_field("row", STORED),
        documents: schema.add_bytes_field("documents", STORED),
        chain: schema.add_i64_field(CHAIN_COLUMN, FAST),
        small_id: schema.add_u64_field(SMALL_ID_COLUMN, FAST),
        numbers: Number::ALL.map(|number| schema.add_i64_field(&number_column(number), FAST)),
        texts: TextField::ALL.map(|field| schema.add_bytes_field(&text_column(field), FAST)),
        schema: schema.build(),
    }
});

pub fn number_column(number: Number) -> String {
    format!("number_{number:?}")
}

pub fn text_column(field: TextField) -> String {
    format!("text_{field:?}")
}

/// The term that only this agent has.
pub fn key_term(key: &AgentKey) -> Term {
    let mut term = Vec::new();
    terms::write(&mut term, Facet::Id, &key.id.to_string(), &key.chain_id.to_string());
    Term::from_field_bytes(LAYOUT.terms, &term)
}

pub fn to_document(Assembled { agent, documents }: &Assembled) -> Result<TantivyDocument> {
    let layout = &*LAYOUT;
    let mut document = TantivyDocument::with_capacity(4096);
    let mut term = Vec::new();
    for facet in Facet::ALL {
        facet.visit(agent, &mut |key, detail| {
            terms::write(&mut term, facet, key, detail);
            document.add_bytes(layout.terms, &term);
        });
    }
    document.add_i64(layout.chain, agent.key.chain_id);
    if let AgentId::Token(id) = &agent.key.id
        && let Ok(small) = u64::try_from(id)
    {
        document.add_u64(layout.small_id, small);
    }
    for (number, field) in Number::ALL.into_iter().zip(layout.numbers) {
        number.of(agent).into_iter().for_each(|value| document.add_i64(field, value));
    }
    for (text, field) in TextField::ALL.into_iter().zip(layout.texts) {
        if let Some(text) = text.of(agent) {
            document.add_bytes(field, if text.len() > MAX_COLUMN_BYTES { OVERSIZED } else { text.as_bytes() });
        }
    }
    for part in super::text::Field::ALL {
        part.visit(agent, |text| document.add_text(part.field(), text));
    }
    document.add_bytes(layout.row, &postcard::to_stdvec(agent)?);
    // Packed on their own, so that reading a row never unpacks the documents.
    document.add_bytes(layout.documents, &lz4_flex::compress_prepend_size(&postcard::to_stdvec(documents)?));
    Ok(document)
}
