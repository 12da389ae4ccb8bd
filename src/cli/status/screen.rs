//! What `status` prints. Pure.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;

use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::KeycloakRealm;
use crate::api::status::{
    DRIFTED, PAUSED, READY, REFERENCES_LOST, STALLED, UNDECLARED, WARNING, WEAKENS_SECURITY, shorten,
};
use crate::api::stored::{ResourceKind, Stored};
use crate::controller::instance::{self, BACKED_UP, HELM_RELEASE_NOT_KEPT, SCALED_UP_AGAIN};

/// So that it fits one screen.
const MAX_LISTED: usize = 10;
const MAX_MESSAGE_BYTES: usize = 400;
/// The other conditions of an instance that need attention, each with the status at which it does.
const NOTEWORTHY: [(&str, &str); 8] = [
    ("AdminAccess", "False"),
    ("RequestsHeld", "False"),
    ("TakenOver", "False"),
    ("ApiMissing", "True"),
    ("DowngradeAllowed", "True"),
    ("Warning", "True"),
    ("PatchAvailable", "True"),
    ("OutOfSupport", "True"),
];
const NOTEWORTHY_REASONS: [&str; 2] = [SCALED_UP_AGAIN, HELM_RELEASE_NOT_KEPT];
const UNSEEN: &str =
    "The operator has not seen this spec yet. If that lasts, check that it runs and watches this namespace.";

pub struct Resources {
    pub instances: Vec<Stored<KeycloakInstance>>,
    pub realms: Vec<Stored<KeycloakRealm>>,
    pub clients: Vec<Stored<KeycloakClient>>,
}

impl Resources {
    pub fn is_empty(&self) -> bool {
        self.instances.len() + self.realms.len() + self.clients.len() == 0
    }

    pub fn are_ready(&self) -> bool {
        self.instances.iter().all(Stored::is_ready)
            && self.realms.iter().all(Stored::is_ready)
            && self.clients.iter().all(Stored::is_ready)
    }

    pub fn screen(&self, now: Timestamp) -> String {
        let instances = self.instances.iter().map(|instance| of_instance(instance, now) + "\n");
        instances.chain([of_kind("Realms", &self.realms), of_kind("Clients", &self.clients)]).collect()
    }
}

/// One line, for `--watch`.
pub fn status_line(stored: &Stored<KeycloakInstance>) -> String {
    let (reason, message) = standing(stored);
    format!("{} ({reason}), serving {}: {message}", instance::state(&stored.status), serving(stored))
}

fn standing<K: ResourceKind>(stored: &Stored<K>) -> (&str, &str) {
    let ready = stored
        .summary()
        .condition(READY)
        .filter(|_| stored.summary().observed_generation == stored.metadata.generation);
    ready.map_or(("NotObserved", UNSEEN), |ready| (&ready.reason, &ready.message))
}

fn serving(stored: &Stored<KeycloakInstance>) -> String {
    let (ready, desired) =
        (stored.status.ready_replicas.unwrap_or_default(), stored.spec.as_ref().map_or(0, |spec| spec.replicas));
    let version = stored.status.serving_version.as_ref();
    // A roll adds a pod.
    let pods = i64::from(desired).max(ready);
    match version {
        None => "nothing".to_owned(),
        Some(version) if ready == 0 => format!("{version} on pods that are terminating"),
        Some(version) => format!("{version} on {ready} of {pods} pods"),
    }
}

fn of_instance(stored: &Stored<KeycloakInstance>, now: Timestamp) -> String {
    let (status, summary, (reason, message)) = (&stored.status, stored.summary(), standing(stored));
    let (state, red, plain) = (instance::state(status), AnsiColor::Red.on_default(), Style::new());
    let since = summary.condition("State").map(|it| format!(", for {}", age(it.last_transition_time.0, now)));
    let mut rows = vec![
        ("State", format!("{state} ({reason}){}", since.unwrap_or_default()), plain),
        ("Serving", serving(stored), if status.serving_version.is_some() { plain } else { red }),
    ];
    let target = status.target_version.clone().filter(|target| Some(target) != status.serving_version.as_ref());
    rows.extend(target.map(|target| ("Target", target, plain)));
    if !stored.is_ready() {
        rows.push(if summary.is(STALLED) {
            ("Blocked", message.to_owned(), red)
        } else {
            ("Now", message.to_owned(), plain)
        });
        rows.push(("Runbook", format!("docs/states/{state}.md"), plain));
    }
    rows.push(("Backup", last_backup(stored, now), plain));
    let noteworthy = summary
        .conditions
        .iter()
        .filter(|it| NOTEWORTHY.contains(&(&it.type_, &it.status)) || NOTEWORTHY_REASONS.contains(&it.reason.as_str()));
    rows.extend(noteworthy.map(|it| ("Also", format!("{} is {}: {}", it.type_, it.status, it.message), plain)));
    let (bold, rows) = (
        Style::new().bold(),
        rows.into_iter().map(|(name, text, style)| format!("  {name:<8} {style}{text}{style:#}\n")),
    );
    format!("{bold}KeycloakInstance {}{bold:#}\n{}", Key::of(stored), String::from_iter(rows))
}

fn last_backup(stored: &Stored<KeycloakInstance>, now: Timestamp) -> String {
    let newest = stored.status.backups.first().map(|backup| {
        let made = backup.time.as_ref().map(|time| format!(", {} ago", age(time.0, now))).unwrap_or_default();
        format!("{}{made}, {}", backup.name, if backup.verified { "verified" } else { "not verified" })
    });
    let trouble =
        stored.summary().condition(BACKED_UP).filter(|it| it.status != "True").map(|it| format!(". {}", it.message));
    newest.unwrap_or("none".to_owned()) + &trouble.unwrap_or_default()
}

fn of_kind<K: ResourceKind>(title: &str, all: &[Stored<K>]) -> String {
    let mut unready = Vec::from_iter(all.iter().filter(|it| !it.is_ready()));
    // List the resources that wait for another last, so that they do not hide the cause.
    unready.sort_by_key(|it| (!it.summary().is(STALLED), standing(it).0.starts_with("Waiting")));
    let line = |stored: &Stored<K>, reason: &str, message: &str| {
        format!("  {} {reason}: {}\n", Key::of(stored), shorten(message, MAX_MESSAGE_BYTES))
    };
    let mut lines = Vec::from_iter(unready.iter().map(|it| line(it, standing(it).0, standing(it).1)));
    for stored in all {
        let conditions = [DRIFTED, REFERENCES_LOST, UNDECLARED, WARNING]
            .into_iter()
            .filter_map(|kind| stored.summary().condition(kind));
        let alarming = conditions.filter(|it| it.type_ != UNDECLARED || it.reason == WEAKENS_SECURITY);
        lines.extend(alarming.map(|it| line(stored, &it.type_, &it.message)));
    }
    let more = lines.len().checked_sub(MAX_LISTED).filter(|&more| more > 0).map(|more| format!("  and {more} more\n"));
    let paused = if all.iter().any(|it| it.summary().is(PAUSED)) { ", paused" } else { "" };
    let heading = format!("{title}: {} of {} Ready{paused}\n", all.len() - unready.len(), all.len());
    [heading].into_iter().chain(lines.into_iter().take(MAX_LISTED)).chain(more).collect()
}

/// Formats the time from `since` to `now` in its largest unit, such as `7h`.
fn age(since: Timestamp, now: Timestamp) -> String {
    let whole = Duration::from_secs((now.as_second() - since.as_second()).max(0).unsigned_abs());
    humantime::format_duration(whole).to_string().split(' ').next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn stored<K: ResourceKind>(name: &str, spec: Value, mut status: Value, conditions: &[[&str; 4]]) -> Stored<K> {
        let condition = |[kind, status, reason, message]: &[&str; 4]| json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": "2027-01-01T10:00:00Z"});
        (status["conditions"], status["observedGeneration"]) = (conditions.iter().map(condition).collect(), json!(1));
        let metadata = json!({"namespace": "login", "name": name, "generation": 1});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    #[test]
    fn one_screen_has_what_serves_what_blocks_the_backup_and_what_is_not_ready() {
        let status = json!({"servingVersion": "26.6.4", "targetVersion": "26.7.0", "readyReplicas": 2,
            "backups": [{"name": "b", "time": "2027-01-01T03:00:00Z", "verified": true}]});
        let failed = [
            ["State", "True", "Failed", ""],
            ["Ready", "False", "RehearsalFailed", "Do this."],
            ["Stalled", "True", "", ""],
        ];
        let client = |number: usize| {
            let reason = if number == 11 { "MissingSecret" } else { "WaitingForRealm" };
            stored(
                &format!("c{number}"),
                json!({"realmRef": {"name": "shop"}}),
                json!({}),
                &[["Ready", "False", reason, "Why."]],
            )
        };
        let resources = Resources {
            instances: vec![stored("sso", json!({"replicas": 2}), status, &failed)],
            realms: vec![stored(
                "shop",
                json!({}),
                json!({}),
                &[
                    ["Ready", "True", "Synced", ""],
                    ["Warning", "True", "", "Mind."],
                    ["ReferencesLost", "True", "", "Gone."],
                    ["ReconciliationPaused", "True", "Paused", ""],
                ],
            )],
            clients: (0..12).map(client).collect(),
        };
        let screen = resources.screen("2027-01-01T10:05:30Z".parse().unwrap());
        let screen = anstream::adapter::strip_str(&screen).to_string();
        let beginning = "KeycloakInstance login/sso
  State    Failed (RehearsalFailed), for 5m
  Serving  26.6.4 on 2 of 2 pods
  Target   26.7.0
  Blocked  Do this.
  Runbook  docs/states/Failed.md
  Backup   b, 7h ago, verified

Realms: 1 of 1 Ready, paused
  login/shop ReferencesLost: Gone.
  login/shop Warning: Mind.
Clients: 0 of 12 Ready
  login/c11 MissingSecret: Why.
";
        assert!(screen.starts_with(beginning) && screen.ends_with("  and 2 more\n"), "{screen}");
    }
}
