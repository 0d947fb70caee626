//! `export`, as JSON Lines or as CSV.

use std::io::{BufWriter, Write};

use serde_json::Value;

use super::arguments::{ExportArguments, ExportFormat, Filters};
use super::{Invocation, query};
use crate::agent::Search;
use crate::catalogue::Exported;
use crate::document::{EXPORTED_FIELDS, OBSERVED_FIELDS};
use crate::text::printable::printable_json;
use crate::text::spreadsheet::with_guard;

pub async fn export(run: &mut Invocation<'_>, arguments: ExportArguments) -> anyhow::Result<()> {
    let ExportArguments { filters, limit, skip, format } = arguments;
    let catalogue = run.existing_catalogue().await?;
    let mut output = BufWriter::new(&mut *run.output);
    let content = if let ExportFormat::Csv = format { Exported::ForAnalysis } else { Exported::ForImport };
    if let ExportFormat::Csv = format {
        // Without a byte-order mark, Excel does not take the file as UTF-8.
        write!(output, "\u{feff}")?;
        output.write_all(&csv_line(columns().map(str::to_owned))?)?;
    }
    let mut write = |record: Value| match format {
        ExportFormat::Jsonl => Ok(writeln!(output, "{}", printable_json(&record.to_string()))?),
        ExportFormat::Csv => Ok(output.write_all(&csv_line(columns().map(|name| cell(&record[name])))?)?),
    };
    // Whole chains are read from the store, which needs no index.
    if filters != Filters::default() || !run.picked.sources.is_empty() || limit.is_some() || skip > 0 {
        let search = query::prepare(&catalogue, &filters, &run.picked).await?;
        catalogue
            .export_matches(
                &catalogue.budget.permit(),
                Search { first: limit.unwrap_or(usize::MAX), skip, ..search },
                content,
                write,
            )
            .await?;
    } else if run.picked.chains.is_empty() {
        catalogue.export(None, content, write).await?;
    } else {
        for chain_id in &run.picked.chains {
            catalogue.export(Some(*chain_id), content, &mut write).await?;
        }
    }
    Ok(output.flush()?)
}

/// The observed fields follow `health`, since the last columns are whole documents.
fn columns() -> impl Iterator<Item = &'static str> {
    let with_observed = |name| [name].into_iter().chain(OBSERVED_FIELDS.into_iter().filter(move |_| name == "health"));
    EXPORTED_FIELDS.into_iter().flat_map(with_observed)
}

fn csv_line(cells: impl IntoIterator<Item = String>) -> anyhow::Result<Vec<u8>> {
    // A spreadsheet that expects semicolons would otherwise start a new cell inside unquoted text.
    let mut line = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    line.write_record(cells)?;
    Ok(line.into_inner()?)
}

/// Characters that could drive a terminal become JSON's escapes, which leaves a document's meaning as it is.
fn cell(value: &Value) -> String {
    let is_layout = |letter: char| matches!(letter, '\n' | '\r' | '\t');
    let printable_part = |part: &str| {
        let text = part.trim_end_matches(is_layout);
        format!("{}{}", printable_json(text), &part[text.len()..])
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => with_guard(&text.split_inclusive(is_layout).map(printable_part).collect::<String>()),
        other => printable_json(&other.to_string()).into_owned(),
    }
}
