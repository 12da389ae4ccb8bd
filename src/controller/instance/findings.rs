//! Reads what a guard's pod reports: lines of `NAME=VALUE`, in its termination message. Pure.

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use states::{Backup, Findings, Version};

/// The servers that the operator stops itself: the instance's, and those of a workload that it takes over.
#[derive(Default)]
pub struct OwnServers<'a> {
    pub instance: &'a str,
    pub pods: &'a [Pod],
    pub old_workload: Option<&'a str>,
    pub old_pods: &'a [Pod],
    /// Whether the operator has begun to stop these servers, so that pods that answered the check may be gone.
    pub have_been_stopped: bool,
}

pub fn parse(report: &str, own: &OwnServers) -> Findings {
    let all = |name: &'static str| report.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='));
    let one = |name| all(name).next().map(str::to_owned);
    let seconds = |name| all(name).find_map(|text| text.parse().ok()).map(Duration::from_secs);
    let highest = |name| all(name).filter_map(Version::parse).max();

    let servers = |name| all(name).filter_map(|server| server.split_once(' '));
    // A silent address may be a live server behind a network policy, unless its name is that of one of our pods.
    let silent = servers("silent-server").filter(|(_, name)| !own.has_name(name));
    let answered = servers("server").filter(|(_, name)| !(own.have_been_stopped && own.has_name(name)));
    let others =
        answered.chain(silent).filter(|(at, _)| !own.pods.iter().chain(own.old_pods).any(|pod| is_at(pod, at)));
    let has_answered = |pod| servers("server").any(|(at, _)| is_at(pod, at));

    Findings {
        database: highest("database"),
        other_servers: others.map(|(address, name)| format!("{name} at {address}")).collect(),
        reaches_old_pods: !own.old_pods.is_empty() && own.old_pods.iter().all(has_answered),
        metadata: one("metadata").filter(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()),
        recreate: one("recreate"),
        backup: one("backup").map(|name| Backup { name, version: highest("backup-version"), ..Backup::default() }),
        restored: one("restored").is_some(),
        skipped: one("skipped").and_then(|why| why.parse().ok()),
        remark: one("remark").filter(|remark| !remark.is_empty()),
        backups: one("backups").map(|list| list.split_whitespace().map(listed_backup).collect()),
        backup_wait: seconds("wait-seconds"),
        needs_image: one("needs-image"),
        migration: seconds("migration-seconds"),
    }
}

/// Parses `name,version,size,verified`, in which all but the name may be missing.
fn listed_backup(text: &str) -> Backup {
    let field = |place| text.split(',').nth(place).unwrap_or_default();
    Backup {
        name: field(0).into(),
        version: Version::parse(field(1)),
        size: field(2).parse().ok(),
        verified: field(3) == "true",
    }
}

fn is_at(pod: &Pod, address: &str) -> bool {
    let mut own = pod.status.iter().flat_map(|status| status.pod_ips.iter().flatten());
    address.parse::<IpAddr>().is_ok_and(|address| own.any(|own| own.ip.parse() == Ok(address)))
}

impl OwnServers<'_> {
    /// Whether a cluster member's name is that of one of these servers. Such a name is the pod's name and a number.
    fn has_name(&self, server: &str) -> bool {
        let after = |name| server.strip_prefix(name)?.strip_prefix('-');
        let is_numbered =
            |rest: &str| rest.trim_start_matches("preflight").chars().all(|c| c == '-' || c.is_ascii_digit());
        // The pods of a Deployment end in five random characters.
        let is_of_deployment = |rest: &str| rest.split('-').nth(1).is_some_and(|random| random.len() == 5);
        after(self.instance).is_some_and(is_numbered)
            || self.old_workload.and_then(after).is_some_and(|rest| is_numbered(rest) || is_of_deployment(rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_highest_and_only_servers_of_others_are_named() {
        let own = [serde_json::from_value(serde_json::json!({"status": {"podIPs": [{"ip": "fd00::5"}]}})).unwrap()];
        let report = "database=9.0.3\ndatabase=26.10.0\ndatabase=26.7.0\nserver=fd00:0:0:0:0:0:0:5 kc-0-11\n\
                      server=10.0.0.2 kc-0-22\nsilent-server=10.0.0.3 kc-preflight-20260101-000000-33\n\
                      silent-server=10.0.0.4 kc-old-0-44\n";
        let findings = parse(report, &OwnServers { instance: "kc", pods: &own, ..OwnServers::default() });
        assert_eq!(findings.database, Version::parse("26.10.0"));
        assert_eq!(findings.other_servers, ["kc-0-22 at 10.0.0.2", "kc-old-0-44 at 10.0.0.4"]);
        let stopped = OwnServers { instance: "kc", have_been_stopped: true, ..OwnServers::default() };
        assert_eq!(parse(report, &stopped).other_servers, ["kc-old-0-44 at 10.0.0.4"]);

        let taking_over = OwnServers { old_workload: Some("kc-old"), old_pods: &own, ..stopped };
        let findings = parse(report, &taking_over);
        assert!(findings.other_servers.is_empty() && findings.reaches_old_pods);
        assert!(!parse(&report.replace("server=fd00", "silent-server=fd00"), &taking_over).reaches_old_pods);
    }
}
