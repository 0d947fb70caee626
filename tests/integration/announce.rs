use std::net::SocketAddr;

use tokio::net::UdpSocket;

use crate::support::*;

fn announcement() -> Value {
    let payload = json!({
        "agentId": "agent-claudius", "agentName": "Claudius", "version": "1.0.0", "capabilities": ["code-generation", "code-review"],
        "endpoints": {"http": "http://localhost:3001", "ws": "ws://localhost:3002"}, "metadata": {"description": "Primary assistant agent"},
    });
    message("discovery", "announce", payload)
}

async fn found(api: &Api, query: Value) -> Value {
    pluck(&api.post("/discovery", &message("discovery", "query", query)).await.json()["payload"]["agents"], "agentId")
}

#[tokio::test]
async fn every_documented_message_gets_its_answer() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let row = json!({
        "agentId": "agent-claudius", "agentName": "Claudius", "version": "1.0.0", "capabilities": ["code-generation", "code-review"], "status": "online",
        "endpoints": {"http": "http://localhost:3001", "ws": "ws://localhost:3002"}, "origin": "announce",
    });
    for request in [
        announcement(),
        message("discovery", "query", json!({"capabilities": ["code-generation"], "status": "online"})),
    ] {
        let reply = api.post("/discovery", &request).await.json();
        assert_eq!(
            json!([reply["type"], reply["action"], reply["payload"]]),
            json!(["discovery", "response", {"agents": [row], "total": 1}])
        );
    }
    let hearsay = json!({"agents": [{"agentId": "agent-vesper", "agentName": "Vesperwatcher", "version": "1.0.0", "capabilities": ["data-analysis", "visualization"], "status": "online"}]});
    assert_eq!(
        api.post("/discovery", &message("discovery", "response", hearsay)).await.json()["payload"],
        json!({"received": 1, "stored": 0})
    );

    let register = json!({"agentId": "agent-claudius", "agentName": "Claudius", "endpoints": {"http": "http://localhost:3001"}, "capabilities": ["code-generation", "code-review"], "ttl": 60});
    let reply = api.post("/discovery", &message("registry", "register", register)).await.json();
    assert_eq!(
        json!([reply["action"], reply["payload"]]),
        json!(["registered", {"agentId": "agent-claudius", "ttl": 60, "expiresAt": "2027-01-15T08:01:00Z"}])
    );
    let reply = api
        .post("/discovery", &message("registry", "query", json!({"capabilities": ["visualization"], "limit": 10})))
        .await
        .json();
    assert_eq!(reply["payload"], json!({"agents": [], "total": 0}));
}

#[tokio::test]
async fn the_formatters_messages_announce_by_sender_and_heartbeats_renew() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let formatted = |kind: &str, payload: Value| json!({"id": "1-a", "type": kind, "sender": "vesper", "timestamp": "2027-01-15T08:00:00Z", "payload": payload});
    let reply = api
        .post(
            "/discovery",
            &formatted("discovery", json!({"version": "1.0.0", "capabilities": ["x"], "status": "busy"})),
        )
        .await
        .json();
    assert_eq!([&reply["correlationId"], &reply["payload"]["agents"][0]["status"]], ["1-a", "busy"]);
    assert_eq!(
        (found(&api, json!({"status": "busy"})).await, found(&api, json!({"status": "online"})).await),
        (json!(["vesper"]), json!([]))
    );

    let heartbeat = formatted("heartbeat", json!({"status": {"load": 1}, "uptime": 5}));
    catalogue.advance(89);
    assert_eq!(api.post("/discovery", &heartbeat).await.json()["payload"]["expiresAt"], "2027-01-15T08:02:59Z");
    catalogue.advance(90);
    let refused = api.post("/discovery", &heartbeat).await;
    assert_eq!((refused.status, &refused.json()["type"]), (400, &json!("error")));
}

#[tokio::test]
async fn the_handshake_takes_four_steps_and_errors_name_the_field() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let acknowledged = api
        .post(
            "/discovery",
            &message(
                "handshake",
                "initiate",
                json!({"sessionId": null, "protocolVersion": "1.0.0", "agent": {"id": "a"}}),
            ),
        )
        .await
        .json();
    assert_eq!(acknowledged["action"], "acknowledge");
    let confirm = |session: &Value, encoding: &str| {
        message(
            "handshake",
            "confirm",
            json!({"sessionId": session, "selectedCapabilities": {"transport": "http", "encoding": encoding}}),
        )
    };
    let session = &acknowledged["payload"]["sessionId"];
    let completed = api.post("/discovery", &confirm(session, "json")).await.json();
    assert_eq!([&completed["action"], &completed["payload"]["status"]], ["complete", "established"]);
    assert_eq!(
        api.post("/discovery", &json!({"type": "handshake", "payload": {"agent": "a", "protocol": "v1"}})).await.json()
            ["action"],
        "acknowledge"
    );

    for (request, named) in [
        (confirm(session, "morse"), "selectedCapabilities.encoding"),
        (confirm(&json!("session-99999999999999-1-00000000"), "json"), "sessionId"),
        (message("registry", "register", json!({"capabilities": []})), "agentId"),
        (message("registry", "register", json!({"agentId": "a", "capabilities": [1]})), "capabilities[0]"),
        (message("registry", "register", json!({"agentId": "a", "capabilities": [], "ttl": -1})), "`ttl`"),
        (message("gossip", "query", json!({})), "`type`"),
        (message("registry", "dance", json!({})), "`action`"),
    ] {
        let refused = api.post("/discovery", &request).await;
        assert_eq!(refused.status, 400);
        assert_mentions(&refused.json()["payload"]["error"]["message"], named);
    }
    catalogue.advance(3600);
    assert_eq!(api.post("/discovery", &confirm(session, "json")).await.status, 400);
}

#[tokio::test]
async fn static_agents_follow_the_settings_and_are_safe_from_keyless_writes() {
    let fixed = |id: &str| {
        format!("[[static_agent]]\nid = {id:?}\ncapabilities = ['x']\nendpoints = {{ http = 'http://127.0.0.1:9' }}\n")
    };
    let (catalogue, api) = Catalogue::serving(&format!("{OPEN}\n{}{}", fixed("agent-claudius"), fixed("b")), &[]).await;
    assert_eq!(api.ids(json!({"origin_in": ["STATIC"]})).await, json!(["announce:agent-claudius", "announce:b"]));
    assert_eq!(api.post("/discovery", &announcement()).await.status, 403);
    api.stop().await;
    catalogue.configure(&fixed("b"));
    catalogue.advance(1_000_000);
    assert_eq!(found(&catalogue.serve().await, json!({"capabilities": ["x"]})).await, json!(["b"]));
}

#[tokio::test]
async fn a_static_agent_that_announces_itself_stays_static() {
    let fixed =
        "[[static_agent]]\nid = 'agent-claudius'\ncapabilities = ['x']\nendpoints = { http = 'http://127.0.0.1:9' }";
    let (_catalogue, mut api) = Catalogue::serving(&format!("write_key = 'w'\n{fixed}"), &[]).await;
    api.key = Some("w");
    assert_eq!(api.post("/discovery", &announcement()).await.status, 200);
    assert_eq!(api.ids(json!({"origin_in": ["STATIC"]})).await, json!(["announce:agent-claudius"]));
    assert_eq!(found(&api, json!({"capabilities": ["x"]})).await, json!(["agent-claudius"]));
}

/// Sends the datagram padded to `size`, and gives the next reply.
async fn exchange(socket: &UdpSocket, to: SocketAddr, request: &Value, size: usize) -> Value {
    let datagram = format!("{:<size$}", request.to_string());
    socket.send_to(datagram.as_bytes(), to).await.unwrap();
    let mut buffer = vec![0; 65_535];
    let length = tokio::time::timeout(PATIENCE, socket.recv(&mut buffer)).await.unwrap().unwrap();
    assert!(length <= datagram.len(), "a reply of {length} bytes to {} would amplify", datagram.len());
    serde_json::from_slice(&buffer[..length]).unwrap()
}

#[tokio::test]
async fn udp_needs_open_registration_and_never_answers_with_more_than_it_got() {
    let udp = "[registry]\nudp_listen = '127.0.0.1:0'";
    assert_mentions(Catalogue::new(udp).await.start().await.err().unwrap(), "--open-registration");
    let (_catalogue, api) =
        Catalogue::serving(&format!("{OPEN}\n{udp}"), &Vec::from_iter((0..30).map(|id| record(id, &["code-review"]))))
            .await;
    let (socket, server) =
        (UdpSocket::bind("127.0.0.1:0").await.unwrap(), api.server.as_ref().unwrap().udp_address().unwrap());
    for unanswered in [
        "{",
        "{}",
        r#"{"type":"discovery","action":"query","payload":{}}"#,
        &format!("{:<900}", message("discovery", "response", json!({})).to_string()),
    ] {
        socket.send_to(unanswered.as_bytes(), server).await.unwrap();
    }
    assert_eq!(
        exchange(&socket, server, &announcement(), 600).await["payload"]["agents"][0]["agentId"],
        "agent-claudius"
    );
    let query = message("discovery", "query", json!({"capabilities": ["code-review"]}));
    for (size, rows) in [(0, 0..1), (1200, 2..12), (9000, 31..32)] {
        let payload = exchange(&socket, server, &query, size).await["payload"].take();
        assert!(payload["total"] == 31 && rows.contains(&items(&payload["agents"]).len()), "{payload}");
    }
}

#[tokio::test]
#[ignore = "needs `unshare` and `ip`, to make a network namespace"]
async fn multicast_announcements_are_heard_inside_a_network_namespace() {
    const INSIDE: &str = "TEST_PARENT_NETWORK";
    let own_network = std::fs::read_link("/proc/self/ns/net").unwrap();
    let Some(parent_network) = std::env::var_os(INSIDE) else {
        let mut inner = std::process::Command::new("unshare");
        inner.args([
            "-rn",
            "sh",
            "-c",
            r#"ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo src 127.0.0.1 && exec "$@""#,
            "sh",
        ]);
        inner
            .arg(std::env::current_exe().unwrap())
            .args(["--ignored", "multicast_announcements"])
            .env(INSIDE, own_network);
        let finished = finish(inner).await;
        return assert!(finished.code == 0 && finished.stdout.contains("1 passed"), "{finished:?}");
    };
    assert_ne!(parent_network, own_network);
    let catalogue =
        Catalogue::on(None, &format!("{OPEN}\n[registry]\nudp_listen = '0.0.0.0:8004'\nudp_group = '239.255.80.4'"));
    let api = catalogue.serve().await;
    let socket = UdpSocket::bind("0.0.0.0:0").await.unwrap();
    assert_eq!(
        exchange(&socket, "239.255.80.4:8004".parse().unwrap(), &announcement(), 600).await["action"],
        "response"
    );
    assert_eq!(found(&api, json!({})).await, json!(["agent-claudius"]));
}
