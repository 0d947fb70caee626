//! The parts of a query that a GraphQL server may not know. Deployments differ, and fields come and go.

/// Fields and arguments, each starting with its name.
pub struct Optional(Vec<&'static str>);

fn name_of(part: &str) -> &str {
    part.split([' ', ':']).next().unwrap_or_default()
}

impl Optional {
    pub fn new(parts: impl IntoIterator<Item = &'static str>) -> Self {
        Self(parts.into_iter().collect())
    }

    pub fn text(&self) -> String {
        self.0.join(" ")
    }

    /// Leaves out the part that an error's message quotes. False if it quotes none of them.
    pub fn leave_out(&mut self, message: &str) -> bool {
        let complaint = message.split("Did you mean").next().unwrap_or_default();
        let quoted: Vec<&str> = complaint.split(['"', '`', '\'']).skip(1).step_by(2).collect();
        let count = self.0.len();
        self.0.retain(|part| !quoted.contains(&name_of(part)));
        self.0.len() < count
    }
}
