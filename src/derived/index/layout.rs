//! How an agent is laid out in tantivy.

use std::sync::LazyLock;

use strum::VariantArray;
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::{TantivyDocument, Term};

use super::blobs::{Blobs, Packed};
use super::packing::{PackedAgent, PackedDocuments};
use super::tokenizer::NEXT_POSITION;
use super::{Result, terms};
use crate::agent::{
    Agent, AgentId, AgentKey, Claims, Documents, Facet, Flag, Number, Skill, TextField, TextPart, embedded_name,
    embedded_skill, embedded_texts, visit_indexed_words,
};
use crate::document::Assembled;
use crate::text::digest::digest;

/// Raise this whenever the same sources could give another document. The index is then rebuilt.
const REVISION: u32 = 20;
pub const TOKENIZER: &str = "words";
/// tantivy cuts longer column values, so those are marked with this one and tested on the row.
pub const OVERSIZED: &[u8] = &[terms::SEPARATOR];
const MAX_COLUMN_BYTES: usize = 32 * 1024;
/// Usual rows are read faster as they are. A larger one may have come from a short gzip URI, and must not fill the disk.
const LARGEST_PLAIN_ROW_BYTES: usize = 8 * 1024;
/// Packing less than this takes time, and saves next to nothing.
const LARGEST_PLAIN_DOCUMENTS_BYTES: usize = 2 * 1024;

pub const CHAIN_COLUMN: &str = "chain";
/// The token id where it fits, which spares the look-up of a row to compare two agents.
pub const SMALL_ID_COLUMN: &str = "small_id";

pub const RARE_TERMS_COLUMN: &str = "rare_terms";
/// The files that a row and its documents need.
pub const BLOBS_COLUMN: &str = "blobs";
pub const COPY_GROUP_COLUMN: &str = "copy_group";
/// The digests under which the vectors of an agent's texts and name are kept.
pub const TEXT_DIGESTS_COLUMN: &str = "text_digests";
pub const NAME_DIGEST_COLUMN: &str = "name_digest";

/// One value for each skill, in the agent's order.
pub const SKILL_LENGTHS_COLUMN: &str = "skill_lengths";
pub const SKILL_DIGESTS_COLUMN: &str = "skill_digests";
pub const PUBLISHER_COLUMN: &str = "publisher";
/// The start of a skill's description says what it does.
const SKILL_TEXT_BYTES: usize = 1000;
/// An agent's skills share this much. Each agent has its own postings, also of a card that thousands name.
const ALL_SKILL_TEXTS_BYTES: usize = 128 << 10;

/// How many words a skill has in each of its two fields.
#[derive(Clone, Copy)]
pub struct SkillLengths {
    pub labels: u8,
    pub texts: u8,
}

impl SkillLengths {
    pub fn from_bits(bits: u64) -> Self {
        Self { labels: bits as u8, texts: (bits >> 8) as u8 }
    }

    fn to_bits(self) -> u64 {
        u64::from(self.labels) | u64::from(self.texts) << 8
    }
}

pub struct Layout {
    pub schema: Schema,
    /// The facets' values, as [`terms`] spells them.
    pub terms: Field,
    rare_terms: Field,
    words: Vec<Field>,
    /// The words of each skill's id and name, and of its other texts. A word's position names its skill.
    pub skill_labels: Field,
    pub skill_texts: Field,
    skill_lengths: Field,
    skill_digests: Field,
    publisher: Field,
    /// The agent, in postcard's format.
    pub row: Field,
    /// In place of a large `row`.
    pub packed_row: Field,
    pub uri: Field,
    pub registration: Field,
    pub cards: Field,
    pub ati_bundle: Field,
    /// Addresses and lists, in turn.
    pub tool_lists: Field,
    /// In place of those five, where they are large together.
    pub packed_documents: Field,
    blobs: Field,
    chain: Field,
    small_id: Field,
    copy_group: Field,
    text_digests: Field,
    name_digest: Field,
    numbers: Vec<Field>,
    texts: Vec<Field>,
}

pub static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(IndexRecordOption::WithFreqs);
    let with_positions =
        indexing.clone().set_index_option(IndexRecordOption::WithFreqsAndPositions).set_fieldnorms(false);
    let skill_words = TextOptions::default().set_indexing_options(with_positions);
    let words = TextOptions::default().set_indexing_options(indexing);
    Layout {
        terms: schema.add_bytes_field("terms", INDEXED),
        rare_terms: schema.add_bytes_field(RARE_TERMS_COLUMN, FAST),
        words: TextPart::VARIANTS
            .iter()
            .map(|part| schema.add_text_field(&format!("words_{part:?}"), words.clone()))
            .collect(),
        skill_labels: schema.add_text_field("skill_labels", skill_words.clone()),
        skill_texts: schema.add_text_field("skill_texts", skill_words),
        skill_lengths: schema.add_u64_field(SKILL_LENGTHS_COLUMN, FAST),
        skill_digests: schema.add_u64_field(SKILL_DIGESTS_COLUMN, FAST),
        publisher: schema.add_u64_field(PUBLISHER_COLUMN, FAST),
        tool_lists: schema.add_text_field("tool_lists", STORED),
        row: schema.add_bytes_field("row", STORED),
        packed_row: schema.add_bytes_field("packed_row", STORED),
        uri: schema.add_text_field("uri", STORED),
        registration: schema.add_text_field("registration", STORED),
        cards: schema.add_text_field("cards", STORED),
        ati_bundle: schema.add_text_field("ati_bundle", STORED),
        packed_documents: schema.add_bytes_field("packed_documents", STORED),
        blobs: schema.add_bytes_field(BLOBS_COLUMN, FAST),
        chain: schema.add_i64_field(CHAIN_COLUMN, FAST),
        small_id: schema.add_u64_field(SMALL_ID_COLUMN, FAST),
        copy_group: schema.add_u64_field(COPY_GROUP_COLUMN, FAST),
        text_digests: schema.add_u64_field(TEXT_DIGESTS_COLUMN, FAST),
        name_digest: schema.add_u64_field(NAME_DIGEST_COLUMN, FAST),
        numbers: Number::VARIANTS.iter().map(|number| schema.add_i64_field(&number_column(*number), FAST)).collect(),
        texts: TextField::VARIANTS.iter().map(|field| schema.add_bytes_field(&text_column(*field), FAST)).collect(),
        schema: schema.build(),
    }
});

/// Differs between two builds whose indexes differ. A new claim, facet or flag changes it unasked.
pub static VERSION: LazyLock<i64> = LazyLock::new(|| {
    let shape = format!("{REVISION} {:?} {:?} {:?}", Claims::default(), Facet::VARIANTS, Flag::VARIANTS);
    digest(shape) as i64
});

impl Layout {
    pub fn words(&self, part: TextPart) -> Field {
        self.words[part as usize]
    }
}

pub fn number_column(number: Number) -> String {
    format!("number_{number:?}")
}

pub fn text_column(field: TextField) -> String {
    format!("text_{field:?}")
}

/// The term that only this agent has.
pub fn key_term(key: &AgentKey) -> Term {
    let term = terms::of(Facet::Id, &key.id.to_string(), &key.chain_id.to_string());
    Term::from_field_bytes(LAYOUT.terms, &term)
}

pub fn to_document(Assembled { agent, documents }: &Assembled, blobs: &Blobs) -> Result<TantivyDocument> {
    let layout = &*LAYOUT;
    let mut document = TantivyDocument::with_capacity(4 * 1024);
    // Copy groups are found through their column.
    for facet in Facet::VARIANTS.iter().copied().filter(|facet| *facet != Facet::CopyGroup) {
        let field = if terms::is_rare(facet) { layout.rare_terms } else { layout.terms };
        facet.visit(agent, &mut |key, detail| document.add_bytes(field, &terms::of(facet, key, detail)));
    }
    document.add_i64(layout.chain, agent.key.chain_id);
    if let AgentId::Token(id) = &agent.key.id
        && let Ok(small) = u64::try_from(id)
    {
        document.add_u64(layout.small_id, small);
    }
    document.add_u64(layout.copy_group, agent.copy_group.0);
    for embedded in embedded_texts(&agent.claims) {
        document.add_u64(layout.text_digests, digest(&embedded.text));
    }
    if let Some(name) = embedded_name(&agent.claims) {
        document.add_u64(layout.name_digest, digest(&name));
    }
    for (number, field) in Number::VARIANTS.iter().zip(layout.numbers.iter().copied()) {
        number.of(agent).into_iter().for_each(|value| document.add_i64(field, value));
    }
    for (text, field) in TextField::VARIANTS.iter().zip(layout.texts.iter().copied()) {
        if let Some(text) = text.of(agent) {
            document.add_bytes(field, if text.len() > MAX_COLUMN_BYTES { OVERSIZED } else { text.as_bytes() });
        }
    }
    for part in TextPart::VARIANTS {
        part.visit(agent, |text| document.add_text(layout.words(*part), text));
    }
    if let Some(publisher) = &agent.publisher {
        document.add_u64(layout.publisher, digest(publisher));
    }
    add_skills(&mut document, &agent.claims.skills);
    store_row(&mut document, agent, blobs)?;
    store_documents(&mut document, documents, blobs)?;
    Ok(document)
}

fn add_skills(document: &mut TantivyDocument, skills: &[Skill]) {
    let mut labels = String::new();
    let mut texts = String::new();
    let bytes_of = |skill: &Skill| skill.texts().map(str::len).sum::<usize>().min(SKILL_TEXT_BYTES);
    let fit = skills.iter().map(bytes_of).sum::<usize>() <= ALL_SKILL_TEXTS_BYTES;
    let text_bytes = if fit { SKILL_TEXT_BYTES } else { ALL_SKILL_TEXTS_BYTES / skills.len() };
    for skill in skills {
        let own_texts = skill.texts().collect::<Vec<_>>().join(" ");
        let lengths = SkillLengths {
            labels: add_position(&mut labels, &skill.id)
                .saturating_add(add_position(&mut labels, skill.name.as_deref().unwrap_or_default())),
            texts: add_position(&mut texts, &own_texts[..own_texts.floor_char_boundary(text_bytes)]),
        };
        texts.push(NEXT_POSITION);
        document.add_u64(LAYOUT.skill_lengths, lengths.to_bits());
        document.add_u64(LAYOUT.skill_digests, embedded_skill(skill).map_or(0, digest));
    }
    document.add_text(LAYOUT.skill_labels, labels);
    document.add_text(LAYOUT.skill_texts, texts);
}

/// Gives the number of the text's words.
fn add_position(field: &mut String, text: &str) -> u8 {
    field.push_str(&text.replace(NEXT_POSITION, " "));
    field.push(NEXT_POSITION);
    let mut words = 0_u8;
    visit_indexed_words(text, |_| words = words.saturating_add(1));
    words
}

fn note_blobs<'a>(document: &mut TantivyDocument, parts: impl Iterator<Item = &'a Packed>) {
    parts.filter_map(Packed::file_name).for_each(|name| document.add_bytes(LAYOUT.blobs, name.as_bytes()));
}

fn store_row(document: &mut TantivyDocument, agent: &Agent, blobs: &Blobs) -> Result<()> {
    let row = postcard::to_extend(agent, Vec::with_capacity(2048))?;
    if row.len() > LARGEST_PLAIN_ROW_BYTES {
        let packed = PackedAgent::new(agent.clone(), blobs)?;
        note_blobs(document, packed.parts());
        document.add_bytes(LAYOUT.packed_row, &postcard::to_stdvec(&packed)?);
    } else {
        document.add_bytes(LAYOUT.row, &row);
    }
    Ok(())
}

/// They are apart from the row, so that reading a row never unpacks them.
fn store_documents(document: &mut TantivyDocument, documents: &Documents, blobs: &Blobs) -> Result<()> {
    if documents.bytes() > LARGEST_PLAIN_DOCUMENTS_BYTES {
        let packed = PackedDocuments::new(documents, blobs)?;
        note_blobs(document, packed.parts());
        document.add_bytes(LAYOUT.packed_documents, &postcard::to_stdvec(&packed)?);
        return Ok(());
    }
    let Documents { uri, registration, cards, ati_bundle, tool_lists } = documents;
    for (address, list) in tool_lists {
        document.add_text(LAYOUT.tool_lists, address);
        document.add_text(LAYOUT.tool_lists, list);
    }
    uri.iter().for_each(|text| document.add_text(LAYOUT.uri, text));
    registration.iter().for_each(|text| document.add_text(LAYOUT.registration, text));
    cards.iter().for_each(|text| document.add_text(LAYOUT.cards, text));
    ati_bundle.iter().for_each(|text| document.add_text(LAYOUT.ati_bundle, text));
    Ok(())
}
