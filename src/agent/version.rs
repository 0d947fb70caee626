//! Semantic versions and ranges, as agents and their clients write them.

use std::sync::Arc;

use semver::{Version, VersionReq};

use crate::limits::VERSION_BYTES;

/// Reads `1.2.3`, and the common short forms `v1.2.3`, `1.2` and `1`.
pub fn parse_version(text: &str) -> Option<Version> {
    if text.len() > VERSION_BYTES {
        return None;
    }
    let text = text.trim().trim_start_matches(['v', 'V']);
    ["", ".0", ".0.0"].iter().find_map(|padding| Version::parse(&format!("{text}{padding}")).ok())
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VersionRange {
    /// Inclusive bounds in semver precedence.
    Between(Option<Version>, Option<Version>),
    AnyOf(Arc<[VersionReq]>),
}

impl VersionRange {
    /// Reads npm-style ranges: comparators apart by spaces or commas, alternatives by `||`.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > VERSION_BYTES {
            return Err(format!("it is longer than the limit of {VERSION_BYTES} bytes"));
        }
        text.split("||").map(requirement).collect::<Result<_, _>>().map(Self::AnyOf).map_err(|error| error.to_string())
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        let parts = match self {
            Self::Between(..) => 0,
            Self::AnyOf(requirements) => requirements.iter().map(|wanted| 1 + wanted.comparators.len()).sum(),
        };
        2 * VERSION_BYTES + parts * size_of::<semver::Comparator>()
    }

    pub fn contains(&self, version: &str) -> bool {
        let Some(version) = parse_version(version) else { return false };
        match self {
            Self::Between(min, max) => {
                min.as_ref().is_none_or(|min| version.cmp_precedence(min).is_ge())
                    && max.as_ref().is_none_or(|max| version.cmp_precedence(max).is_le())
            }
            Self::AnyOf(requirements) => requirements.iter().any(|wanted| wanted.matches(&version)),
        }
    }
}

/// The semver crate wants commas, and would read a bare version as a caret range.
fn requirement(text: &str) -> Result<VersionReq, semver::Error> {
    if let Some((low, high)) = text.split_once(" - ") {
        return VersionReq::parse(&format!(">={low}, <={high}"));
    }
    let mut comparators = Vec::new();
    let mut operator = String::new();
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '^', '~']);
        operator.push_str(&word[..word.len() - version.len()]);
        if !version.is_empty() {
            let is_bare = operator.is_empty() && !matches!(version, "*" | "x" | "X");
            let operator = if is_bare { "=".to_owned() } else { std::mem::take(&mut operator) };
            comparators.push(format!("{operator}{}", version.trim_start_matches('v')));
        }
    }
    comparators.extend((!operator.is_empty()).then_some(operator));
    VersionReq::parse(&comparators.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_follow_semver_and_a_bare_version_means_equality() {
        for (range, version, expected) in [
            (">=1.2.0 <2.0.0", "1.10.0", true),
            (">= 1.2.0, < 2", "2.0.0", false),
            ("1.2.0", "1.3.0", false),
            ("1.2.0", "v1.2", true),
            ("^1.2 || 3.x", "3.4.0", true),
            ("1.0.0 - 1.5.0", "1.5.0", true),
            ("*", "banana", false),
        ] {
            assert_eq!(VersionRange::parse(range).unwrap().contains(version), expected, "{range} {version}");
        }
        for range in ["", ">=", "newest", ">=1.0.0 <"] {
            assert!(VersionRange::parse(range).is_err(), "{range}");
        }
    }

    #[test]
    fn overlong_versions_and_ranges_are_not_read() {
        assert!(VersionRange::parse(&["1.0.0"; 50].join("||")).unwrap_err().contains("256 bytes"));
        assert!(parse_version(&format!("1.0.0-{}", "a".repeat(250))).is_some());
        assert_eq!(parse_version(&format!("1.0.0-{}", "a".repeat(251))), None);
    }
}
