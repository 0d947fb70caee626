//! A client for one running server.

use agentdex::internal::{Server, install_tls_provider};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{PATIENCE, eventually, pluck};

pub struct Api {
    pub address: String,
    /// Sent as a Bearer key with every request.
    pub key: Option<&'static str>,
    pub server: Option<Server>,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Api {
    pub fn new(address: String, server: Option<Server>) -> Self {
        install_tls_provider();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap();
        Self { address, key: None, server, client }
    }

    pub async fn ready(self) -> Self {
        eventually("/ready", async || self.get("/ready").await.status == 200).await;
        self
    }

    pub async fn stop(self) {
        drop(self.client);
        self.server.unwrap().shut_down().await.unwrap();
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse().unwrap(), format!("http://{}{path}", self.address));
        self.key.iter().fold(request, |request, key| request.bearer_auth(key))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path)).await
    }

    pub async fn send(&self, method: &str, path: &str, body: &Value) -> Reply {
        Reply::to(self.request(method, path).json(body)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        self.send("POST", path, body).await
    }

    /// The structured result of an MCP tool, which must succeed.
    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        let request = self.request("POST", "/mcp").header("accept", "application/json, text/event-stream");
        let mut answer = Reply::to(request.json(&call)).await.json();
        assert!(answer["result"]["structuredContent"].is_object(), "{answer}");
        answer["result"]["structuredContent"].take()
    }

    pub async fn graphql(&self, query: &str, variables: Value) -> Value {
        self.post("/graphql", &json!({"query": query, "variables": variables})).await.json()
    }

    /// The value of a query's only root field. There must be no error.
    pub async fn field_with(&self, query: &str, variables: Value) -> Value {
        let mut answer = self.graphql(query, variables.clone()).await;
        assert!(answer.get("errors").is_none(), "{query} with {variables}: {answer}");
        answer["data"].as_object_mut().unwrap().values_mut().next().unwrap().take()
    }

    pub async fn field(&self, query: &str) -> Value {
        self.field_with(query, json!({})).await
    }

    /// The first error's code and message.
    pub async fn error(&self, query: &str) -> String {
        let answer = self.graphql(query, json!({})).await;
        let error = answer["errors"].get(0).unwrap_or_else(|| panic!("no error for {query:.200}"));
        format!("{}: {}", error["extensions"]["code"].as_str().unwrap(), error["message"].as_str().unwrap())
    }

    /// Waits until everything stored by now is searchable.
    pub async fn settled(&self) -> &Self {
        eventually("the index catches up", async || self.field("{ status { indexLag } }").await["indexLag"] == 0).await;
        self
    }

    /// The agent ids that match, in ascending order.
    pub async fn ids(&self, conditions: Value) -> Value {
        let query = "query($where: AgentWhereInput) { searchAgentsGraph(where: $where, first: 10000, orderDirection: ASC) { agents { agentId } } }";
        pluck(&self.settled().await.field_with(query, json!({"where": conditions})).await["agents"], "agentId")
    }

    pub async fn agent(&self, key: &str, fields: &str) -> Value {
        let (chain_id, agent_id) = key.split_once(':').unwrap();
        self.settled()
            .await
            .field(&format!("{{ agent(chainId: {chain_id}, agentId: {agent_id:?}) {{ {fields} }} }}"))
            .await
    }

    /// Every agent, with the fields that two equal catalogues agree on.
    pub async fn everything(&self) -> Value {
        let fields = "id agentName description agentAccount agentIdentityOwnerAccount eoaAgentAccount agentCategory createdAtTime createdAtBlock \
            agentUri rawJson agentCardJson a2aEndpoint a2aSkills skills { id: skillId tags sources } mcp active x402support supportedTrust health \
            feedbackCount feedbackAverageScore validationRequestedCount validationCompletedCount";
        self.settled()
            .await
            .field(&format!("{{ searchAgentsGraph(first: 10000) {{ total agents {{ {fields} }} }} }}"))
            .await
    }
}
