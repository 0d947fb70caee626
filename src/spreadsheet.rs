//! Keeps other people's text from running as a formula in a spreadsheet.

const FORMULA_STARTS: [char; 10] = ['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠'];

/// Apostrophes before the formula count too, so that adding one can be undone exactly.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ', '\n']).starts_with(FORMULA_STARTS)
}

/// A spreadsheet takes a cell that starts with an apostrophe as text.
pub fn with_guard(text: &str) -> String {
    if needs_guard(text) { format!("'{text}") } else { text.to_owned() }
}

pub fn without_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}
