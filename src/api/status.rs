//! Conditions, by the kstatus conventions, for every kind.

use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;

pub const READY: &str = "Ready";
pub const DRIFTED: &str = "Drifted";
pub const REFERENCES_LOST: &str = "ReferencesLost";
pub const UNDECLARED: &str = "Undeclared";
/// A reason of that condition.
pub const WEAKENS_SECURITY: &str = "WeakensSecurity";
/// Something works, and not as its owner would expect.
pub const WARNING: &str = "Warning";
const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
pub const PAUSED: &str = "ReconciliationPaused";

const MAX_MESSAGE_BYTES: usize = 4096;

/// What the status of every kind holds.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The state of the resource, in one word.
    pub phase: Option<String>,
    /// The generation that this status describes; -1 until the operator has seen the resource.
    pub observed_generation: Option<i64>,
    /// `Ready`, and what else applies. A message names the cause and the remedy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Ready,
    /// On its way, with no help needed.
    Reconciling,
    /// Needs a person.
    Stalled,
    Paused {
        ready: bool,
    },
}

impl Summary {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == "True")
    }

    pub fn is_ready_at(&self, generation: Option<i64>) -> bool {
        self.is(READY) && self.observed_generation == generation
    }

    /// Starts the status of `generation`.
    pub fn observe(&mut self, generation: Option<i64>, phase: &str) {
        self.observed_generation = generation;
        self.phase = Some(phase.to_owned());
        self.conditions.iter_mut().for_each(|condition| condition.observed_generation = generation);
    }

    pub fn stand(&mut self, standing: Standing, reason: &str, message: &str) {
        let ready = matches!(standing, Standing::Ready | Standing::Paused { ready: true });
        self.set(READY, ready, reason, message);
        self.flag(RECONCILING, (standing == Standing::Reconciling).then_some((reason, message)));
        self.flag(STALLED, (standing == Standing::Stalled).then_some((reason, message)));
        self.flag(PAUSED, matches!(standing, Standing::Paused { .. }).then_some((reason, message)));
    }

    /// The transition time moves with the truth value alone.
    pub fn set(&mut self, kind: &str, truth: bool, reason: &str, message: &str) {
        let status = if truth { "True" } else { "False" };
        let since = self.condition(kind).filter(|old| old.status == status).map(|old| old.last_transition_time.clone());
        let condition = Condition {
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: shorten(message, MAX_MESSAGE_BYTES),
            observed_generation: self.observed_generation,
            last_transition_time: since.unwrap_or_else(now),
        };
        match self.conditions.iter_mut().find(|old| old.type_ == kind) {
            Some(old) => *old = condition,
            None => self.conditions.push(condition),
        }
    }

    /// A condition that is only present while it is true, with its reason and message.
    pub fn flag(&mut self, kind: &str, why: Option<(&str, &str)>) {
        match why {
            Some((reason, message)) => self.set(kind, true, reason, message),
            None => self.conditions.retain(|condition| condition.type_ != kind),
        }
    }
}

/// In whole seconds, as the API server stores it.
pub fn now() -> Time {
    Time(Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default())
}

pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes - '…'.len_utf8())])
}

/// Without a status, Helm and Flux would take a resource that no operator has seen for ready.
pub(super) fn default_to_unobserved(definition: &mut CustomResourceDefinition) {
    let schemas = definition.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut());
    for status in
        schemas.filter_map(|schema| schema.open_api_v3_schema.as_mut()?.properties.as_mut()?.get_mut("status"))
    {
        status.default = Some(JSON(json!({"observedGeneration": -1})));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_ignores_the_message() {
        let mut summary = Summary::default();
        summary.set(READY, false, "Starting", "one");
        let long_ago = Time(Timestamp::UNIX_EPOCH);
        summary.conditions[0].last_transition_time = long_ago.clone();
        summary.set(READY, false, "Scaling", "two");
        assert_eq!(summary.conditions[0].last_transition_time, long_ago);
        summary.set(READY, true, "Converged", "three");
        assert_ne!(summary.conditions[0].last_transition_time, long_ago);
    }

    #[test]
    fn each_standing_leaves_only_its_own_conditions() {
        let mut summary = Summary::default();
        for (standing, expected) in [
            (Standing::Reconciling, vec![RECONCILING]),
            (Standing::Stalled, vec![STALLED]),
            (Standing::Paused { ready: true }, vec![READY, PAUSED]),
            (Standing::Paused { ready: false }, vec![PAUSED]),
            (Standing::Ready, vec![READY]),
        ] {
            summary.stand(standing, "Reason", "message");
            let true_ones: Vec<_> =
                [READY, RECONCILING, STALLED, PAUSED].into_iter().filter(|c| summary.is(c)).collect();
            assert_eq!(true_ones, expected);
        }
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        assert_eq!(shorten("ääääää", 8), "ää…");
        assert_eq!(shorten("ääää", 8), "ääää");
    }
}
