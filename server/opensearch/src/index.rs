//! The indexes of one source. Each rebuild makes a new generation, and an alias names the one that is searched.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use ymem_index::IndexSettings;
use ymem_model::ClusterFault;
use ymem_text::ANALYSIS_VERSION;

use crate::cluster::Cluster;
use crate::counting::CountCache;
use crate::error::{ClusterError, Result};
use crate::schema::{FORMAT, definition};

/// The time limit of a request that only asks about the indexes.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);
/// The time limit of a request that changes them.
pub(crate) const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// The id of the document that says how far the store's log has been sent.
const POSITION: &str = "position";

pub struct Index {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) name: String,
    pub(crate) counts: CountCache,
}

/// The indexes that a source has now, by their numbers.
pub struct Generations {
    cluster: Arc<Cluster>,
    alias: String,
    found: BTreeMap<u64, Description>,
}

#[derive(Deserialize)]
struct Description {
    #[serde(default)]
    aliases: BTreeMap<String, IgnoredAny>,
    #[serde(default)]
    mappings: Value,
    settings: Value,
}

impl Generations {
    pub fn list(cluster: &Arc<Cluster>, source_id: &str) -> Result<Self> {
        let alias = format!("{}-{source_id}", cluster.config.prefix);
        let line = format!("GET /{alias}-*?filter_path=*.aliases,*.mappings._meta,*.settings.index.number_of_replicas");
        let by_name: BTreeMap<String, Description> = cluster.call(&line, "", Instant::now() + CHECK_TIMEOUT)?;
        let numbered = |(name, index): (String, _)| Some((name.rsplit_once('-')?.1.parse().ok()?, index));
        Ok(Self { cluster: cluster.clone(), found: by_name.into_iter().filter_map(numbered).collect(), alias })
    }

    /// The index to search, which is a new one if none was made from this store with these settings.
    ///
    /// Those that it has replaced are deleted only by a later call, since searches may still be reading them.
    pub fn served(&self, epoch: u64, settings: &IndexSettings, promoted: Option<&Index>) -> Result<Index> {
        let stamp = stamp(epoch, settings);
        let usable = self.found.iter().filter(|(_, index)| index.mappings["_meta"] == stamp);
        let is_promoted = |number: u64| promoted.is_some_and(|index| index.name == self.name(number));
        let best =
            usable.map(|(&number, _)| number).max_by_key(|&number| (is_promoted(number), self.is_served(number)));
        let number = best.map_or_else(|| self.create(&stamp), Ok)?;
        let name = self.name(number);
        if self.is_served(number) {
            // A cluster that takes no changes can still be searched, so a failure is left to the next call.
            let _ = self.delete(|other| other < number).and_then(|()| self.set_replicas(number));
        } else {
            let served = self.found.keys().filter(|&&other| self.is_served(other));
            let mut actions: Vec<Value> =
                served.map(|&old| json!({ "remove": { "index": self.name(old), "alias": self.alias } })).collect();
            actions.push(json!({ "add": { "index": name, "alias": self.alias } }));
            self.change("POST /_aliases", &json!({ "actions": actions }).to_string())?;
        }
        Ok(self.index(number))
    }

    /// The index that is being built to replace the served one. One that was left unfinished is taken up again.
    pub fn next(&self, epoch: u64, settings: &IndexSettings) -> Result<Index> {
        let stamp = stamp(epoch, settings);
        let newest = self.found.last_key_value().filter(|(number, _)| !self.is_served(**number));
        if let Some((&number, _)) = newest.filter(|(_, index)| index.mappings["_meta"] == stamp) {
            return Ok(self.index(number));
        }
        self.delete(|number| !self.is_served(number))?;
        Ok(self.index(self.create(&stamp)?))
    }

    pub fn delete_all(&self) -> Result<()> {
        self.delete(|_| true)
    }

    fn delete(&self, is_unwanted: impl Fn(u64) -> bool) -> Result<()> {
        let mut unwanted = self.found.keys().filter(|&&number| is_unwanted(number));
        unwanted
            .try_for_each(|&number| self.change(&format!("DELETE /{}?ignore_unavailable=true", self.name(number)), ""))
    }

    fn create(&self, stamp: &Value) -> Result<u64> {
        let number = self.found.keys().last().map_or(1, |last| last + 1);
        let mut definition = definition(&self.cluster.config, stamp);
        definition["aliases"] = json!({ self.index(number).write_alias(): {} });
        self.change(&format!("PUT /{}", self.name(number)), &definition.to_string())?;
        Ok(number)
    }

    fn set_replicas(&self, number: u64) -> Result<()> {
        let replicas = self.cluster.config.replicas.to_string();
        if self.found[&number].settings["index"]["number_of_replicas"] == replicas {
            return Ok(());
        }
        let settings = json!({ "number_of_replicas": replicas });
        self.change(&format!("PUT /{}/_settings", self.name(number)), &settings.to_string())
    }

    fn change(&self, line: &str, body: &str) -> Result<()> {
        self.cluster.call(line, body, Instant::now() + WRITE_TIMEOUT).map(|IgnoredAny| ())
    }

    fn is_served(&self, number: u64) -> bool {
        self.found.get(&number).is_some_and(|index| index.aliases.contains_key(&self.alias))
    }

    fn name(&self, number: u64) -> String {
        format!("{}-{number}", self.alias)
    }

    fn index(&self, number: u64) -> Index {
        Index { cluster: self.cluster.clone(), name: self.name(number), counts: CountCache::default() }
    }
}

fn stamp(epoch: u64, settings: &IndexSettings) -> Value {
    json!({ "format": FORMAT, "analysis": ANALYSIS_VERSION, "epoch": epoch.to_string(), "settings": settings })
}

impl Index {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A write to the name of an index that someone has deleted would make it again, without its fields. One that
    /// requires an alias fails.
    pub(crate) fn write_alias(&self) -> String {
        format!("{}-write", self.name)
    }

    /// The last change of the store that it has. It fails unless every shard can be searched.
    pub fn position(&self) -> Result<u64> {
        let deadline = Instant::now() + CHECK_TIMEOUT;
        let reply: Value = self.search(&json!({ "query": { "ids": { "values": [POSITION] } } }), deadline)?;
        Ok(reply["hits"]["hits"][0]["_source"]["position"].as_u64().unwrap_or(0))
    }

    pub(crate) fn set_position(&self, position: u64, deadline: Instant) -> Result<()> {
        let line = format!("PUT /{}/_doc/{POSITION}?require_alias=true", self.write_alias());
        self.cluster.call(&line, &json!({ "position": position }).to_string(), deadline).map(|IgnoredAny| ())
    }

    /// Makes all that was sent searchable.
    pub(crate) fn refresh(&self, deadline: Instant) -> Result<()> {
        let refreshed: Result<Value> = self.cluster.call(&format!("POST /{}/_refresh", self.name), "", deadline);
        self.counts.clear();
        let shards = &refreshed?["_shards"];
        match shards["failed"].as_u64() {
            Some(0) => Ok(()),
            _ => Err(ClusterError::new(ClusterFault::Failed, format!("not every shard was refreshed: {shards:.300}"))),
        }
    }

    /// The answer of all shards, or an error.
    pub(crate) fn search<T: DeserializeOwned>(&self, request: &Value, deadline: Instant) -> Result<T> {
        self.search_by("query_then_fetch", request, deadline)
    }

    /// As `search`, with scores that compare across the index's shards.
    pub(crate) fn rank<T: DeserializeOwned>(&self, request: &Value, deadline: Instant) -> Result<T> {
        self.search_by("dfs_query_then_fetch", request, deadline)
    }

    fn search_by<T: DeserializeOwned>(&self, method: &str, request: &Value, deadline: Instant) -> Result<T> {
        let milliseconds = deadline.saturating_duration_since(Instant::now()).as_millis() + 1;
        let limits = format!("allow_partial_search_results=false&cancel_after_time_interval={milliseconds}ms");
        self.cluster.call(
            &format!("POST /{}/_search?search_type={method}&{limits}", self.name),
            &request.to_string(),
            deadline,
        )
    }
}
