//! The answer to a scrape: the counters, and gauges that are read from the resources' statuses.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::api::instance::KeycloakInstance;
use crate::api::realm::KeycloakRealm;
use crate::api::status::{DRIFTED, READY, REFERENCES_LOST, UNDECLARED, WEAKENS_SECURITY};
use crate::api::stored::{ResourceKind, Stored};
use crate::controller::instance;
use crate::controller::realm::Realms;
use crate::runtime::metrics::{Labels, METRICS, labels};

type Gauges = Family<Labels, Gauge>;

/// Renders the metrics. Only the leader watches resources, so only the leader reports on them.
pub fn render(controller: &Realms) -> String {
    let mut registry = Registry::with_prefix("keycloak_operator");
    METRICS.register(&mut registry);
    let mut gauges = |name: &str, help: &str| {
        let family = Gauges::default();
        registry.register(name, help, family.clone());
        family
    };
    gauges("build_info", "The operator's version")
        .get_or_create(&labels([("version", env!("CARGO_PKG_VERSION"))]))
        .set(1);

    let (instances, realms, clients) = (controller.instances.all(), controller.realms.all(), controller.clients.all());
    let states = gauges("instance_state", "1 for the state that an instance is in");
    let versions = gauges("instance_info", "The versions of an instance");
    let outages = gauges("instance_last_outage_seconds", "The outage of the last change of version that had one");
    instances.iter().for_each(|stored| describe(stored, &states, &versions, &outages));

    let backups = gauges("instance_backup_state", "1 for the reason of an instance's condition BackedUp");
    let verified = gauges("instance_last_backup_timestamp_seconds", "When the last verified backup was made");
    instances.iter().for_each(|stored| describe_backups(stored, &backups, &verified));

    let patches = gauges("instance_patch_available", "1 if the version map has a newer patch for an instance");
    let unsupported = gauges("instance_out_of_support", "1 if an instance's minor version gets no more fixes");
    let available = gauges("instance_available", "1 if a pod of an instance serves");
    for stored in &instances {
        let own = labels([("namespace", &stored.namespace().unwrap_or_default()), ("name", &stored.name_any())]);
        available.get_or_create(&own).set(stored.summary().is(instance::AVAILABLE).into());
        patches.get_or_create(&own).set(stored.summary().is(instance::PATCH_AVAILABLE).into());
        unsupported.get_or_create(&own).set(stored.summary().is(instance::OUT_OF_SUPPORT).into());
    }

    let phases = gauges("resources", "How many resources are in each phase");
    let drifted = gauges("drifted_resources", "How many resources have the condition Drifted or ReferencesLost");
    count(&instances, &phases, &Gauges::default());
    count(&realms, &phases, &drifted);
    count(&clients, &phases, &drifted);
    count_undeclared(&realms, &gauges("undeclared_realms", "How many realms hold what no resource declares"));
    let of_clients = clients.iter().map(|it| (it.namespace(), &it.status.next_rotation));
    let rotations = of_clients.chain(realms.iter().map(|it| (it.namespace(), &it.status.next_key_rotation)));
    earliest_rotations(
        rotations,
        &gauges("next_rotation_timestamp_seconds", "When a client secret or a key is due next"),
    );

    let mut text = String::new();
    encode(&mut text, &registry).expect("a String takes any text");
    text
}

fn describe(stored: &Stored<KeycloakInstance>, states: &Gauges, versions: &Gauges, outages: &Gauges) {
    let (namespace, name, status) = (stored.namespace().unwrap_or_default(), stored.name_any(), &stored.status);
    let with = |more: Labels| [labels([("namespace", &namespace), ("name", &name)]), more].concat();
    let reason = status.summary.condition(READY).map_or("", |ready| &ready.reason);
    states.get_or_create(&with(labels([("state", &instance::state(status).to_string()), ("reason", reason)]))).set(1);
    let [serving, target] =
        [&status.serving_version, &status.target_version].map(|it| it.as_deref().unwrap_or_default());
    versions.get_or_create(&with(labels([("serving_version", serving), ("target_version", target)]))).set(1);
    if let Some(outage) = status.upgrades.iter().find_map(|upgrade| upgrade.outage) {
        outages.get_or_create(&with(Labels::new())).set(outage.0.as_secs().cast_signed());
    }
}

fn describe_backups(stored: &Stored<KeycloakInstance>, states: &Gauges, times: &Gauges) {
    let Some(condition) = stored.summary().condition(instance::BACKED_UP) else { return };
    let own = labels([("namespace", &stored.namespace().unwrap_or_default()), ("name", &stored.name_any())]);
    if let Some((_, time)) = instance::last_verified(&stored.status.backups) {
        times.get_or_create(&own).set(time.as_second());
    }
    states.get_or_create(&[own, labels([("reason", &condition.reason)])].concat()).set(1);
}

/// Counts resources by namespace and not by name, since there may be thousands of clients.
fn count<K: ResourceKind>(resources: &[Arc<Stored<K>>], phases: &Gauges, drifted: &Gauges) {
    for resource in resources {
        let (summary, namespace) = (resource.summary(), resource.namespace().unwrap_or_default());
        let group = labels([("kind", &K::kind(&())), ("namespace", &namespace)]);
        drifted.get_or_create(&group).inc_by((summary.is(DRIFTED) || summary.is(REFERENCES_LOST)).into());
        let phase = labels([("phase", summary.phase.as_deref().unwrap_or("Pending"))]);
        phases.get_or_create(&[group, phase].concat()).inc();
    }
}

fn count_undeclared(realms: &[Arc<Stored<KeycloakRealm>>], counts: &Gauges) {
    for realm in realms {
        let condition = realm.summary().condition(UNDECLARED);
        // A realm without the condition adds 0, so that the series which the alert reads exists.
        let reason = condition.map_or(WEAKENS_SECURITY, |condition| &condition.reason);
        let group = labels([("namespace", &realm.namespace().unwrap_or_default()), ("reason", reason)]);
        counts.get_or_create(&group).inc_by(condition.is_some().into());
    }
}

/// Sets each namespace's gauge to its earliest rotation.
fn earliest_rotations<'a>(rotations: impl Iterator<Item = (Option<String>, &'a Option<Time>)>, earliest: &Gauges) {
    for (namespace, time) in rotations {
        let Some(due) = time.as_ref().map(|time| time.0.as_second()) else { continue };
        let gauge = earliest.get_or_create(&labels([("namespace", &namespace.unwrap_or_default())]));
        if gauge.get() == 0 || due < gauge.get() {
            gauge.set(due);
        }
    }
}
