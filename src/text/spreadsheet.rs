//! Keeps other people's text from running as a formula in a spreadsheet.

const FORMULA_STARTS: [char; 10] = ['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠'];
/// A spreadsheet that expects another separator than the comma also starts a cell after each of these.
const CELL_ENDS: [char; 3] = [';', '\t', '\n'];

/// Apostrophes before the formula count too, so that adding one can be undone exactly.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches(['\'', '"', ' ']).starts_with(FORMULA_STARTS)
}

/// A spreadsheet takes a cell that starts with an apostrophe as text.
pub fn with_guard(text: &str) -> String {
    text.split_inclusive(CELL_ENDS).flat_map(|part| [if needs_guard(part) { "'" } else { "" }, part]).collect()
}

pub fn without_guard(cell: &str) -> String {
    let parts = cell.split_inclusive(CELL_ENDS);
    parts.map(|part| part.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_separator_starts_a_formula_and_the_guard_comes_off_exactly() {
        for (text, guarded) in [
            ("=1+1", "'=1+1"),
            ("x;=1+1;y", "x;'=1+1;y"),
            ("x\t@a\n\"-b\"", "x\t'@a\n'\"-b\""),
            ("'=1; a=b; 'c", "''=1; a=b; 'c"),
        ] {
            assert_eq!((with_guard(text).as_str(), without_guard(guarded).as_str()), (guarded, text));
        }
    }
}
