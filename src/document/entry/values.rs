//! Numbers and times, as programs and spreadsheets write them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use serde_json::Value;

const GROUP_SEPARATORS: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];
const DATE_FORMATS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%A %B %d %Y",
];
const TIME_FORMATS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];
/// A spreadsheet counts days from the end of 1899. These are the years 1982 to 2119.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 30_000.0..80_000.0;
const SPREADSHEET_DAYS_TO_1970: f64 = 25_569.0;

/// As a spreadsheet writes a long number: `1.2E+17`. A UUID or a hash has no dot and no plus.
pub fn is_rounded(text: &str) -> bool {
    text.contains(['e', 'E']) && text.contains(['.', ',', '+']) && text.replace(',', ".").trim().parse::<f64>().is_ok()
}

/// The digits of a whole number such as `24,339,871` or `7.00`. Any other text stays as it is.
pub fn without_grouping(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once(GROUP_SEPARATORS) else { return text.into() };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = first.len() <= 3
        && !first.starts_with('0')
        && rest.split(GROUP_SEPARATORS).all(|group| group.len() == 3 && is_digits(group));
    match is_digits(first) {
        true if is_grouped => text.replace(GROUP_SEPARATORS, "").into(),
        true if matches!(rest, "0" | "00") && first.len() < 16 => first.into(),
        _ => text.into(),
    }
}

/// A comma is the decimal mark, unless three digits follow it: `1,234` could mean either.
pub fn number(value: &Value) -> Option<f64> {
    let written = || {
        let text = value.as_str()?.trim();
        let is_ambiguous = text.contains(',') && without_grouping(text).len() + 1 == text.len() && text.len() > 4;
        text.replace(',', ".").parse().ok().filter(|_| !is_ambiguous)
    };
    value.as_f64().or_else(written).filter(|number: &f64| number.is_finite())
}

pub fn integer(value: &Value) -> Option<i64> {
    if value.as_str().is_some_and(is_rounded) {
        return None;
    }
    let exact = value.as_i64().or_else(|| without_grouping(value.as_str()?.trim()).parse().ok());
    exact.or_else(|| {
        number(value).filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|whole| whole as i64)
    })
}

/// Every moment that a value could mean, in Unix seconds. A time without a zone is in UTC.
pub fn moments(value: &Value) -> BTreeSet<i64> {
    let Some(text) = value.as_str().map(str::trim) else {
        return integer(value).or_else(|| Some(value.as_f64()? as i64)).into_iter().collect();
    };
    if let Some(days) = number(value).filter(|days| SPREADSHEET_DAYS.contains(days)) {
        return [((days - SPREADSHEET_DAYS_TO_1970) * 86_400.0).round() as i64].into();
    }
    let is_compact_date = text.len() == 8 && text.starts_with("20");
    if let Some(seconds) = integer(value).filter(|_| !is_compact_date) {
        return [seconds].into();
    }
    if let Ok(moment) =
        text.parse::<Timestamp>().or_else(|_| Ok::<_, jiff::Error>(jiff::fmt::rfc2822::parse(text)?.timestamp()))
    {
        return [moment.as_second()].into();
    }
    if let Ok(iso) = without_zone(text).parse() {
        return unix_seconds(iso).into_iter().collect();
    }
    let all_formats = [&DATE_FORMATS[..], &DayOrder::DayFirst.formats(), &DayOrder::MonthFirst.formats()];
    all_formats.into_iter().filter_map(|formats| local_moment(text, formats)).collect()
}

/// The two ways to read a date such as `01/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

impl DayOrder {
    fn formats(self) -> [&'static str; 3] {
        match self {
            Self::DayFirst => ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"],
            Self::MonthFirst => ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"],
        }
    }

    /// In Unix seconds.
    pub fn read(self, text: &str) -> Option<i64> {
        local_moment(text, &self.formats())
    }
}

fn without_zone(text: &str) -> String {
    text.trim_end_matches("UTC").trim_end().replace(',', "")
}

fn unix_seconds(moment: DateTime) -> Option<i64> {
    Some(Offset::UTC.to_timestamp(moment).ok()?.as_second()).filter(|_| moment.year() >= 1970)
}

fn local_moment(text: &str, date_formats: &[&str]) -> Option<i64> {
    let text = without_zone(text);
    let read = |date: &&str| {
        if text.contains(':') {
            TIME_FORMATS.iter().find_map(|time| DateTime::strptime(format!("{date} {time}"), &text).ok())
        } else {
            Date::strptime(date, &text).ok().map(DateTime::from)
        }
    };
    date_formats.iter().filter_map(read).find_map(unix_seconds)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MIDNIGHT: i64 = 1_786_924_800;

    #[test]
    fn every_spelling_of_a_day_gives_that_day() {
        let days =
            ["2026-08-17", "2026/8/17", "17.08.2026", "17.08.26", "8/17/2026", "17/08/2026", "8/17/26", "17 Aug 2026"];
        for day in days.into_iter().chain(["August 17, 2026", "17-Aug-26"]) {
            assert_eq!(moments(&json!(day)), [MIDNIGHT].into(), "{day}");
            for time in ["18:00", "18:00:00", "6:00 PM", "18:00:00.000 UTC"] {
                assert_eq!(moments(&json!(format!("{day} {time}"))), [MIDNIGHT + 18 * 3600].into(), "{day} {time}");
            }
        }
        for moment in
            ["20260817", "46251", "1,786,924,800", "2026-08-17T02:00:00+02:00", "Mon, 17 Aug 2026 00:00:00 GMT"]
        {
            assert_eq!(moments(&json!(moment)), [MIDNIGHT].into(), "{moment}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_not_guessed() {
        assert_eq!(moments(&json!("01/02/2026")).len(), 2);
        assert_eq!(moments(&json!("1.79E+09")).len(), 0);
        assert_eq!(
            [number(&json!("1,234")), number(&json!("4,5")), number(&json!("1.234"))],
            [None, Some(4.5), Some(1.234)]
        );
        assert_eq!(
            [integer(&json!("1.000")), integer(&json!("7.0")), integer(&json!("7.5"))],
            [Some(1000), Some(7), None]
        );
    }
}
