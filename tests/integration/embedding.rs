//! Getting vectors: from services that refuse or throttle, from a model's folder, and from the hub.

use axum::http::StatusCode;

use crate::support::embeddings::EmbeddingService;
use crate::support::host::Host;
use crate::support::*;
use crate::words::described;

async fn catalogue_of(count: u64, settings: &str) -> Catalogue {
    let catalogue = Catalogue::on(None, settings);
    catalogue.import(&Vec::from_iter((0..count).map(|id| described(id, "n", &format!("text {id}."))))).await;
    catalogue
}

#[tokio::test]
async fn a_text_that_gets_500_holds_up_no_other_and_none_is_paid_for_twice() {
    let service = EmbeddingService::start().await;
    service.state().refused_word = Some(("text 77.", StatusCode::INTERNAL_SERVER_ERROR));
    let catalogue = catalogue_of(300, &service.settings("topics")).await;
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["pendingTexts"], 0);
    assert_eq!(service.take_texts().iter().filter(|text| text.starts_with("text")).count(), 299);
}

#[tokio::test]
async fn a_services_batch_size_is_learned() {
    let service = EmbeddingService::start().await;
    service.state().most_texts = Some(32);
    let catalogue = catalogue_of(1000, &service.settings("topics")).await;
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["embeddedTexts"], 1000);
    let requests = service.state().requests;
    assert!(requests < 70, "{requests} requests");
}

#[tokio::test]
async fn a_services_reason_is_kept() {
    for (status, reason) in
        [(StatusCode::NOT_FOUND, "model not found"), (StatusCode::TOO_MANY_REQUESTS, "insufficient_quota")]
    {
        let service = EmbeddingService::start().await;
        service.state().failures = vec![(status, reason); 100];
        let catalogue = catalogue_of(1, &service.settings("topics")).await;
        assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
        assert_mentions(catalogue.run(&["status"]).await, reason);
    }
}

#[tokio::test]
async fn throttling_is_waited_out() {
    let service = EmbeddingService::start().await;
    service.state().failures = vec![(StatusCode::TOO_MANY_REQUESTS, "slow down"); 4];
    let catalogue = catalogue_of(1, &service.settings("topics")).await;
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["embeddedTexts"], 1);
}

#[tokio::test]
async fn e5_models_get_their_prefixes_and_others_those_of_the_settings() {
    for (model, settings, expected) in [
        ("intfloat/e5-small-v2", "", ["passage: text 0.", "query: rain"]),
        ("other", "query_prefix = 'ask: '\ntext_prefix = 'doc: '", ["ask: rain", "doc: text 0."]),
    ] {
        let service = EmbeddingService::start().await;
        let catalogue = catalogue_of(1, &(service.settings(model) + settings)).await;
        catalogue.run(&["index"]).await;
        catalogue.run(&["search", "--best-match", "rain"]).await;
        assert_eq!(service.take_texts(), expected);
    }
}

#[tokio::test]
async fn a_model_that_cannot_be_run_rightly_is_refused_by_name() {
    let catalogue = catalogue_of(1, "").await;
    let folder = catalogue.path("model").display().to_string();
    let error = async || format!("{:#}", catalogue.try_run(&["index", "--model", &folder]).await.unwrap_err());
    assert_mentions(error().await, "cannot read tokenizer.json");
    for (file, content, expected) in [
        ("tokenizer.json", "{}", "it has none of onnx/model_quantized.onnx"),
        ("model.onnx", "not a model", "model.onnx is not a usable ONNX model"),
        ("1_Pooling/config.json", r#"{"pooling_mode_max_tokens": true}"#, "pooling_mode_max_tokens"),
        ("modules.json", r#"[{"type": "sentence_transformers.models.Dense"}]"#, "models.Dense"),
    ] {
        catalogue.write(&format!("model/{file}"), content);
        assert_mentions(error().await, expected);
    }
}

async fn failed_download(catalogue: &Catalogue, hub: &Host, variables: &[(&str, &str)]) -> String {
    let mut command = catalogue.command(&["index", "--semantic"]);
    command.env("HF_ENDPOINT", &hub.origin).env("no_proxy", "*").env("HOME", catalogue.path("home"));
    for name in ["XDG_CACHE_HOME", "HF_HOME", "HF_TOKEN", "HF_HUB_OFFLINE"] {
        command.env_remove(name);
    }
    command.envs(variables.iter().copied());
    let failed = finish(command).await;
    assert_eq!(failed.code, 1);
    failed.stderr
}

#[tokio::test]
async fn a_download_follows_the_hubs_variables_and_says_why_it_failed() {
    let catalogue = catalogue_of(1, "").await;
    let hub = Host::start().await;
    assert_mentions(failed_download(&catalogue, &hub, &[("HF_HUB_OFFLINE", "1")]).await, "HF_HUB_OFFLINE");
    assert_eq!(hub.requests(), [""; 0]);
    assert_mentions(failed_download(&catalogue, &hub, &[]).await, "cannot download tokenizer.json");

    let path = hub.requests().remove(0);
    hub.answer(&path, (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]));
    assert_mentions(failed_download(&catalogue, &hub, &[]).await, "the hub answered HTTP 429");
    assert!(hub.hits(&path) > 3);

    hub.handle(&path, |headers| {
        let has_token = headers.get("authorization").is_some_and(|value| value == "Bearer hub-key");
        std::future::ready(if has_token { StatusCode::OK } else { StatusCode::UNAUTHORIZED })
    });
    let home = catalogue.path("hub-home");
    let error =
        failed_download(&catalogue, &hub, &[("HF_TOKEN", "hub-key"), ("HF_HOME", home.to_str().unwrap())]).await;
    assert_mentions(error, "it does not have the expected checksum");
    assert!(home.join("hub/models--Xenova--all-MiniLM-L6-v2").is_dir());
}
