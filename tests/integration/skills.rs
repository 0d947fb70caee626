//! From an intent to a skill: `skills_match`, intents, `searchSkills` and `suggestSkills`.

use crate::meaning::embedded;
use crate::support::embeddings::EmbeddingService;
use crate::support::*;

const SEARCH: &str = "query($text: String!, $where: AgentWhereInput, $first: Int, $after: String, $collapse: Boolean) {
    searchSkills(text: $text, where: $where, first: $first, after: $after, collapseCopies: $collapse) {
        total hasMore endCursor isWeak matches { score skill { skillId } agent { agentId } } } }";

fn carded(id: u64, host: &str, skills: Value) -> Value {
    let card = json!({"name": "Helper", "url": format!("https://{host}/a2a"), "skills": skills});
    json!({"chainId": 1, "agentId": id, "agentCardJson": card})
}

fn large_server(id: u64) -> Value {
    let tool = |name: &str, description: &str| json!({"name": name, "description": description, "inputSchema": {"type": "object", "title": name}});
    let mut tools = Vec::from_iter((0..60).map(|index| tool(&format!("chore{index}"), "Tidies a repository")));
    tools.push(tool("merge_pull_request", "Merges a pull request"));
    tools.push(tool("reserve", "Takes a seat on the ferry"));
    let service = json!({"name": "MCP", "endpoint": "https://forge.example/mcp", "mcpTools": tools});
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "Forge", "services": [service]}})
}

/// Each as `agent/skill`.
fn labels(page: &Value) -> Vec<String> {
    let label = |found: &Value| {
        format!("{}/{}", found["agent"]["agentId"].as_str().unwrap(), found["skill"]["skillId"].as_str().unwrap())
    };
    items(&page["matches"]).iter().map(label).collect()
}

#[tokio::test]
async fn a_phrase_needs_all_its_words_in_one_skill() {
    let records = [
        record(1, &["add_member_to_group"]),
        record(2, &["security-add-role-member"]),
        record(3, &["add_label", "list_members"]),
        carded(4, "a.example", json!([{"id": "s4", "name": "Adding Members"}])),
        record(5, &["addMember"]),
        carded(6, "a.example", json!([{"id": "add", "name": "Member", "description": "Adds a member"}])),
    ];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    for (conditions, expected) in [
        (json!({"skills_match": ["add member"]}), json!(["1", "2", "4", "5"])),
        (json!({"skills_match": ["MEMBERS adding"]}), json!(["1", "2", "4", "5"])),
        (json!({"skills_match": ["add role", "list member"]}), json!(["2", "3"])),
        (json!({"skills_match": ["add mem"]}), json!([])),
        (json!({"a2aSkills_in": ["add member"]}), json!([])),
    ] {
        assert_eq!(api.ids(conditions.clone()).await, expected, "{conditions}");
    }
    let query =
        r#"{ searchAgentsGraph(where: {skills_match: ["list member"]}) { matches { matchedSkills { skillId } } } }"#;
    assert_eq!(api.field(query).await["matches"], json!([{"matchedSkills": [{"skillId": "list_members"}]}]));
}

#[tokio::test]
async fn an_intent_names_a_skill_a_list_or_conditions_and_a_mistake_is_named() {
    let settings = "[intents]\none = 'send_mail'\n'mail.send' = ['send_email', 'send_mail']\nswap = {skills_match = ['swap token']}";
    let records = [record(1, &["send_mail"]), record(2, &["send_email"]), record(3, &["token_swaps"])];
    let (catalogue, api) = Catalogue::serving(settings, &records).await;
    for (intents, expected) in [
        (json!(["one"]), json!(["1"])),
        (json!(["mail.send"]), json!(["1", "2"])),
        (json!(["swap", "one"]), json!(["1", "3"])),
    ] {
        assert_eq!(api.ids(json!({"intent_in": intents})).await, expected, "{intents}");
    }
    assert_mentions(api.error(r#"{ searchAgentsGraph(where: {intent_in: ["swop"]}) { total } }"#).await, "swop");
    api.stop().await;

    for definition in ["7", "[]", "''", "{skils_in = ['a']}", "{mcp = 'yes'}", "{intent_in = ['broken']}"] {
        catalogue.configure(&format!("[intents]\nbroken = {definition}"));
        let error = catalogue.start().await.err().unwrap_or_else(|| panic!("{definition} was taken"));
        assert_mentions(format!("{error:#}"), "`broken`");
    }
}

#[tokio::test]
async fn the_very_skill_is_found_through_every_door() {
    let records = [large_server(101), carded(2, "b.example", json!([{"id": "pull_cart"}])), large_server(103)];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    let text = "merge a pull request on Forge";
    let found = api.field_with(SEARCH, json!({"text": text, "first": 2})).await;
    assert_eq!(labels(&found), ["103/merge_pull_request", "101/merge_pull_request"]);
    assert_eq!(found["isWeak"], false);
    let folded = api.field_with(SEARCH, json!({"text": "pull", "collapse": true})).await;
    assert_eq!(folded["total"], 2);
    let filtered = api.field_with(SEARCH, json!({"text": text, "where": {"mcp": false}})).await;
    assert_eq!(labels(&filtered), ["2/pull_cart"]);
    assert_eq!(filtered["isWeak"], true);

    let query = "query($text: String) { searchAgentsGraph(text: $text, textMode: BEST_MATCH) { matches { matchedSkills { skillId } } } }";
    let agents = api.field_with(query, json!({"text": text})).await;
    assert_eq!(agents["matches"][0]["matchedSkills"], json!([{"skillId": "merge_pull_request"}]));

    let agents = api.tool("search_agents", json!({"text": text})).await;
    assert_mentions(&agents["agents"][0]["matched_skills"][0], "merge_pull_request");
    let skills = api.tool("search_skills", json!({"text": text})).await;
    for wanted in [r#""title":"merge_pull_request""#, "https://forge.example/mcp"] {
        assert_mentions(&skills, wanted);
    }
    assert_mentions(catalogue.run(&["search", "--skills", "--limit", "1", text]).await, "merge_pull_request");
}

#[tokio::test]
async fn a_walk_over_skills_meets_each_once_through_writes() {
    let (catalogue, api) = Catalogue::serving("", &[large_server(1), large_server(2)]).await;
    let expected = labels(&api.field_with(SEARCH, json!({"text": "tidy repository", "first": 200})).await);
    assert_eq!(expected.len(), 120);
    let mut seen = Vec::new();
    let mut after = Value::Null;
    for id in 10.. {
        let mut page = api.field_with(SEARCH, json!({"text": "tidy repository", "first": 25, "after": after})).await;
        seen.extend(labels(&page));
        if page["hasMore"] == false {
            break;
        }
        after = page["endCursor"].take();
        catalogue.import(&[record(id, &["unrelated", "other"])]).await;
        api.settled().await;
    }
    assert_eq!(seen, expected);
}

#[tokio::test]
async fn the_last_tool_of_a_large_server_is_found_by_meaning() {
    let service = EmbeddingService::start().await;
    let (_catalogue, api) = Catalogue::serving(&service.settings("topics"), &[large_server(1)]).await;
    embedded(&api).await;
    assert_eq!(labels(&api.field_with(SEARCH, json!({"text": "voyage"})).await), ["1/reserve"]);
}

#[tokio::test]
async fn an_agents_skills_come_in_pages_through_mcp() {
    let (_catalogue, api) = Catalogue::serving("", &[large_server(1)]).await;
    let mut skills = Vec::new();
    let mut cursor = Value::Null;
    loop {
        let mut page = api.tool("get_agent", json!({"id": "1:1", "limit": 25, "cursor": cursor})).await;
        assert_eq!(page["skill_count"], 62);
        skills.extend(items(&page["skills"]).iter().map(|skill| skill["input_schema"]["title"].clone()));
        cursor = page["next_cursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!((skills.len(), &skills[61]), (62, &json!("reserve")));
}

#[tokio::test]
async fn suggestions_join_spellings_and_put_many_publishers_before_one_template() {
    let mut records =
        Vec::from_iter((1..=9).map(|id| carded(id, &format!("n{id}.vendor.example"), json!([{"id": "swap_faces"}]))));
    for (id, spelling) in [(10, "swap_tokens"), (11, "swap_tokens"), (12, "swapTokens"), (13, "Swap-Tokens")] {
        records.push(carded(id, &format!("own{id}.example"), json!([{"id": spelling}, {"id": "quote"}])));
    }
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let tokens = json!({"label": "swap_tokens", "skillIds": ["swap_tokens", "Swap-Tokens", "swapTokens"], "count": 4});
    let faces = json!({"label": "swap_faces", "skillIds": ["swap_faces"], "count": 9});
    for (text, expected) in
        [("sw", json!([tokens, faces])), ("token sw", json!([tokens])), ("swapto", json!([tokens])), ("wap", json!([]))]
    {
        let query = "query($text: String) { suggestSkills(text: $text) { label skillIds count } }";
        assert_eq!(api.field_with(query, json!({"text": text})).await, expected, "{text}");
    }
}
