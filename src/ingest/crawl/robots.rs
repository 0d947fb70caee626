//! What a host's `robots.txt` says to agentdex by name. Rules for every robot are meant for pages,
//! and not for documents that were published to be fetched.

use std::time::Duration;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use robotstxt::RobotsParseHandler;
use url::{Position, Url};

const NAME: &str = "agentdex";
/// Each request is compared with every rule.
const MOST_RULE_BYTES: usize = 16 << 10;
/// With more, the requests of one conversation would not all find their turn.
const LONGEST_CRAWL_DELAY: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Robots {
    /// Each pattern, and whether it allows.
    rules: Vec<(String, bool)>,
    pub bytes: usize,
    pub crawl_delay: Duration,
}

impl Robots {
    pub fn read(text: &str) -> Self {
        let mut reader = Reader::default();
        // A URL's path has other letters in this form too.
        robotstxt::parse_robotstxt(&utf8_percent_encode(text, &AsciiSet::EMPTY).to_string(), &mut reader);
        reader.robots
    }

    /// The longest pattern decides, and of two as long, the one that allows.
    pub fn allows(&self, url: &Url) -> bool {
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let matching = self.rules.iter().filter(|(pattern, _)| matches(path, pattern));
        matching.map(|(pattern, allows)| (pattern.len(), *allows)).max().is_none_or(|(_, allows)| allows)
    }
}

/// `*` stands for any text, and a last `$` for the end. The parser's own matcher takes hours on many stars.
fn matches(path: &str, pattern: &str) -> bool {
    let anchored = pattern.strip_suffix('$');
    let mut pieces = anchored.unwrap_or(pattern).split('*');
    let Some(mut rest) = path.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return anchored.is_none() || rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    if anchored.is_some() { rest.ends_with(last) } else { rest.contains(last) }
}

#[derive(Default)]
struct Reader {
    robots: Robots,
    is_own_group: bool,
    /// The next name then begins a new group.
    has_group_rules: bool,
}

impl Reader {
    fn add_rule(&mut self, pattern: &str, allows: bool) {
        self.has_group_rules = true;
        if self.is_own_group && !pattern.is_empty() && self.robots.bytes + pattern.len() <= MOST_RULE_BYTES {
            self.robots.bytes += pattern.len() + size_of::<(String, bool)>();
            self.robots.rules.push((pattern.to_owned(), allows));
        }
    }
}

impl RobotsParseHandler for Reader {
    fn handle_robots_start(&mut self) {}

    fn handle_robots_end(&mut self) {}

    fn handle_sitemap(&mut self, _: u32, _: &str) {}

    fn handle_user_agent(&mut self, _: u32, agent: &str) {
        let is_own = agent.split(['/', ' ']).next().is_some_and(|name| name.eq_ignore_ascii_case(NAME));
        self.is_own_group = is_own || (self.is_own_group && !self.has_group_rules);
        self.has_group_rules = false;
    }

    fn handle_allow(&mut self, _: u32, pattern: &str) {
        self.add_rule(pattern, true);
    }

    fn handle_disallow(&mut self, _: u32, pattern: &str) {
        self.add_rule(pattern, false);
    }

    fn handle_unknown_action(&mut self, _: u32, action: &str, value: &str) {
        if !action.eq_ignore_ascii_case("crawl-delay") {
            return;
        }
        self.has_group_rules = true;
        let delay = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        if let Some(delay) = delay.filter(|_| self.is_own_group) {
            self.robots.crawl_delay = delay.min(LONGEST_CRAWL_DELAY);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_groups_that_name_agentdex_count() {
        let robots = Robots::read(
            "User-agent: *\nDisallow: /\nCrawl-delay: 9\n\nuser-agent: AgentDex/1.0 # us\r\nUser-agent: other\r\nDisallow: /private\n\
             Allow: /private/card.json$\nDisallow: /*?key\nDisallow: /é\nCrawl-delay: 0.5\nUser-agent: agentdexter\nDisallow: /open",
        );
        for (path, is_allowed) in [
            ("/", true),
            ("/open", true),
            ("/private/x", false),
            ("/private/card.json", true),
            ("/private/card.jsonl", false),
            ("/a?key=1", false),
            ("/é/x", false),
        ] {
            assert_eq!(robots.allows(&format!("http://host.test{path}").parse().unwrap()), is_allowed, "{path}");
        }
        assert_eq!(robots.crawl_delay, Duration::from_millis(500));
    }

    #[test]
    fn patterns_match_as_when_every_split_is_tried_and_may_have_many_stars() {
        fn plainly(path: &[u8], pattern: &[u8]) -> bool {
            match pattern {
                [] => true,
                [b'$'] => path.is_empty(),
                [b'*', rest @ ..] => (0..=path.len()).any(|skipped| plainly(&path[skipped..], rest)),
                [byte, rest @ ..] => path.first() == Some(byte) && plainly(&path[1..], rest),
            }
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |letters: &str| -> String {
            (0..rng.usize(1..7)).filter_map(|_| rng.choice(letters.as_bytes())).map(|byte| *byte as char).collect()
        };
        for _ in 0..5000 {
            let (path, pattern) = (text("ab/$"), text("ab/**$"));
            let expected = plainly(path.as_bytes(), pattern.as_bytes());
            assert_eq!(matches(&path, &pattern), expected, "{pattern} on {path}");
        }
        let stars = "*a".repeat(8000);
        assert!(matches(&"a".repeat(8000), &stars) && !matches(&"a".repeat(7999), &stars));
    }
}
