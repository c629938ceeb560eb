//! Local models: a tiny random one from a mock hub, and real ones against their makers' own library.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};
use ymem_config::Semantic;
use ymem_semantic::{Embedder, Reranker};

use crate::harness::{Server, Site, eventually, mock};

fn tiny_model() -> Vec<(&'static str, Vec<u8>)> {
    let layer = |name: &str| format!("encoder.layer.0.{name}");
    let mut tensors: Vec<(String, usize)> =
        ["word", "position", "token_type"].map(|name| (format!("embeddings.{name}_embeddings.weight"), 32 * 32)).into();
    let dense = [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ];
    let norms =
        ["embeddings".to_owned(), layer("attention.output"), layer("output")].map(|name| (name + ".LayerNorm", 32));
    for (name, size) in dense.map(|name| (layer(name), 32 * 32)).into_iter().chain(norms) {
        tensors.extend([(format!("{name}.weight"), size), (format!("{name}.bias"), 32)]);
    }
    let (mut header, mut data, mut rng) = (Map::new(), Vec::new(), fastrand::Rng::with_seed(1));
    for (name, size) in tensors {
        header.insert(
            name,
            json!({ "dtype": "F32", "shape": [size], "data_offsets": [data.len(), data.len() + 4 * size] }),
        );
        data.extend((0..size).flat_map(|_| (rng.f32() - 0.5).to_le_bytes()));
    }
    let header = Value::from(header).to_string().into_bytes();
    let config = json!({ "hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 32, "layer_norm_eps": 1e-12 });
    let words = json!({ "type": "WordLevel", "unk_token": "?", "vocab": { "?": 0, "walrus": 1 } });
    vec![
        ("config.json", config.to_string().into_bytes()),
        (
            "tokenizer.json",
            json!({ "pre_tokenizer": { "type": "Whitespace" }, "model": words }).to_string().into_bytes(),
        ),
        ("model.safetensors", [(header.len() as u64).to_le_bytes().to_vec(), header, data].concat()),
    ]
}

#[test]
fn a_model_is_downloaded_only_when_wanted_resumes_and_is_then_used_offline() {
    let (requests, files) = (Arc::new(Mutex::new(Vec::new())), tiny_model());
    let seen = requests.clone();
    let hub = mock(move |_, asked| {
        let from: usize = asked
            .head
            .lines()
            .find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok())
            .unwrap_or(0);
        seen.lock().unwrap().push((asked.path.clone(), from));
        let Some((_, bytes)) = files.iter().find(|(name, _)| asked.path.splitn(6, '/').nth(5) == Some(name)) else {
            return ("404 No".to_owned(), Vec::new());
        };
        let status = format!(
            "{} OK\r\nX-Repo-Commit: abc123\r\nContent-Length: {}",
            if from > 0 { 206 } else { 200 },
            bytes.len() - from
        );
        // Every connection breaks after so much.
        (status, bytes[from..].iter().copied().take(25_000).collect())
    });
    let site = Site::with(&[("n/a.md", "walrus")]);
    let serve = || {
        Server::start(
            site.program()
                .arg("serve")
                .env("HF_ENDPOINT", &hub)
                .env("HF_HOME", site.path("hf"))
                .env("HF_HUB_OFFLINE", "false"),
            &site.path("server.log"),
        )
        .settled()
    };
    site.configure(json!({ "semantic": { "model": "us/tiny" } }));
    let server = serve();
    assert!(server.search("walrus")["notices"] == json!([]) && requests.lock().unwrap().is_empty());
    site.admin(&["source", "edit", "n", "--semantic"]).ok();
    server.embedded().stop();
    assert!(
        std::mem::take(&mut *requests.lock().unwrap())
            .contains(&("/us/tiny/resolve/abc123/model.safetensors".to_owned(), 25_000))
    );

    let server = serve().embedded();
    let meaning = server.ok("/search", &[("q", "walrus"), ("explain", "1")])["results"][0]["explain"]["meaning"].take();
    assert!(meaning.as_f64().unwrap() > 0.9 && requests.lock().unwrap().is_empty(), "{meaning}");
    server.stop();
    site.write("hf/hub/models--us--tiny/snapshots/abc123/model.safetensors", "damaged");
    let server = serve();
    eventually("the damage is named", || server.health()["warnings"].to_string().contains("delete it"));
    assert_eq!(server.find("walrus"), ["a.md"]);
}

#[test]
#[ignore = "downloads models"]
fn real_models_match_sentence_transformers() {
    let reference: Value = serde_json::from_str(include_str!("fixtures/models/reference.json")).unwrap();
    let numbers = |list: &Value| serde_json::from_value::<Vec<f32>>(list.clone()).unwrap();
    let texts: Vec<String> = serde_json::from_value(reference["texts"].clone()).unwrap();
    for (quantized, least, slack) in [(false, 0.999, 0.01), (true, 0.98, 1.0)] {
        for (model, wanted) in reference["embeddings"].as_object().unwrap() {
            let embedder =
                Embedder::load(&Semantic { quantized, ..Semantic::with_model(model) }, &|_, _| true).unwrap();
            let mut vectors = embedder.passages(&Vec::from_iter(texts[1..].iter().map(String::as_str))).unwrap();
            vectors.insert(0, embedder.query(&texts[0]).unwrap());
            let cosine =
                |(at, own): (usize, &Vec<f32>)| own.iter().zip(numbers(&wanted[at])).map(|(a, b)| a * b).sum::<f32>();
            let worst = vectors.iter().enumerate().map(cosine).fold(1.0, f32::min);
            println!("{model}, quantized {quantized}: {worst}");
            assert!(worst >= least, "{model}, quantized {quantized}: {worst}");
        }
        for (model, wanted) in reference["rerankers"].as_object().unwrap() {
            let settings = Semantic { quantized, ..Semantic::with_model(model) };
            let own = ymem_config::Reranker { provider: settings.provider.clone(), top: 10, budget_ms: 60_000 };
            let scores = Reranker::load(&own, &settings, &|_, _| true).unwrap().score(&texts[0], &texts[1..]).unwrap();
            assert!(
                scores.len() == texts.len() - 1
                    && scores.iter().zip(numbers(wanted)).all(|(own, wanted)| (own - wanted).abs() < slack),
                "{model}: {scores:?}"
            );
        }
    }
}

#[test]
#[ignore = "downloads a model"]
fn the_default_model_answers_across_languages_and_not_about_other_things() {
    let site = Site::with(&[
        ("n/expenses.md", "Submit your travel expenses to finance before the end of the month."),
        ("n/backup.md", "数据库每天凌晨两点自动备份到异地机房。"),
        ("n/lunch.md", "The canteen serves lunch from noon."),
    ]);
    site.configure(json!({ "sources": [{ "name": "n", "dir": site.path("n"), "semantic": true }] }));
    // Fetched by this process, so that a slow download cannot use up the server's time.
    let default =
        serde_json::from_str::<String>(&site.admin(&["config", "get", "semantic.model", "--json"]).ok().stdout)
            .unwrap();
    Embedder::load(&Semantic::with_model(&default), &|_, _| true).unwrap();
    let cache = std::env::var_os("HF_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/huggingface"), Into::into);
    let server = Server::start(site.program().arg("serve").env("HF_HOME", cache), &site.path("server.log")).embedded();
    assert_eq!(server.find("差旅费怎么报销")[0], "expenses.md");
    assert_eq!(server.find("when are database backups made?")[0], "backup.md");
    for nothing in ["企鹅如何孵蛋", "baroque violin sonatas", "xqzzv wqpt"] {
        assert_eq!(server.find(nothing), [""; 0], "{nothing}");
    }
}

#[test]
fn what_a_hub_cannot_give_is_neither_guessed_nor_remembered() {
    let (status, mut files) = (Arc::new(Mutex::new("")), tiny_model());
    let (site, snapshot) = (Site::with(&[("n/a.md", "walrus")]), "hf/hub/models--us--tiny/snapshots/abc123");
    // As a library that knows nothing of pooling leaves the cache.
    site.write("hf/hub/models--us--tiny/refs/main", "abc123");
    files.iter().for_each(|(name, bytes)| site.write(&format!("{snapshot}/{name}"), bytes));
    files.push(("1_Pooling/config.json", br#"{ "pooling_mode_cls_token": true }"#.to_vec()));
    let own = status.clone();
    let hub = mock(move |_, asked| {
        match (*own.lock().unwrap(), files.iter().find(|(name, _)| asked.path.ends_with(&format!("abc123/{name}")))) {
            ("", Some((_, bytes))) => ("200 OK".to_owned(), bytes.clone()),
            ("", None) => ("404 No".to_owned(), Vec::new()),
            (status, _) => (status.to_owned(), Vec::new()),
        }
    });
    site.configure(json!({ "semantic": { "model": "us/tiny" }, "sources": [{ "name": "n", "dir": site.path("n"), "semantic": true }] }));
    for (answer, wanted) in [("503 Down", "cannot download"), ("404 No", "no such model"), ("", "100% embedded")] {
        *status.lock().unwrap() = answer;
        let output = Site::run(site.program().arg("index").env("HF_ENDPOINT", &hub).env("HF_HOME", site.path("hf")));
        assert!(output.stdout.contains(wanted), "{answer}: {}", output.stdout);
    }
    assert!(site.read(&format!("{snapshot}/1_Pooling/config.json")).contains("cls"));
}
