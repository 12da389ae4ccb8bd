//! Reads what a guard's pod reports: lines of `NAME=VALUE`, in its termination message. Pure.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use states::{Backup, Findings, Version};

/// `own` are the instance's pods. Once they `have_been_stopped`, those that answered the check are no longer among them.
pub fn parse(report: &str, instance: &str, own: &[Pod], have_been_stopped: bool) -> Findings {
    let all = |name: &'static str| report.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='));
    let one = |name| all(name).next().map(str::to_owned);
    let seconds = |name| all(name).find_map(|text| text.parse().ok()).map(Duration::from_secs);
    let highest = |name| all(name).filter_map(Version::parse).max();

    let addresses = own.iter().flat_map(|pod| pod.status.iter().flat_map(|status| status.pod_ips.iter().flatten()));
    let addresses: Vec<std::net::IpAddr> = addresses.filter_map(|address| address.ip.parse().ok()).collect();
    let servers = |name| all(name).filter_map(|server| server.split_once(' '));
    // An address that stays silent may hide a server behind a policy, unless the row is from a pod of ours that is gone.
    let silent = servers("silent-server").filter(|(_, name)| !is_named_after(name, instance));
    let answered = servers("server").filter(|(_, name)| !(have_been_stopped && is_named_after(name, instance)));
    let others = answered.chain(silent).filter(|(at, _)| !at.parse().is_ok_and(|at| addresses.contains(&at)));

    Findings {
        database: highest("database"),
        other_servers: others.map(|(address, name)| format!("{name} at {address}")).collect(),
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

/// Its name, then its version, its size and whether it is verified, as far as those are known.
fn listed_backup(text: &str) -> Backup {
    let field = |place| text.split(',').nth(place).unwrap_or_default();
    Backup {
        name: field(0).into(),
        version: Version::parse(field(1)),
        size: field(2).parse().ok(),
        verified: field(3) == "true",
    }
}

/// A server's name in its cluster is its pod's, and a number.
fn is_named_after(server: &str, instance: &str) -> bool {
    let rest = server.strip_prefix(instance).and_then(|rest| rest.strip_prefix('-'));
    rest.is_some_and(|rest| rest.trim_start_matches("preflight").chars().all(|c| c == '-' || c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_highest_and_only_servers_of_others_are_named() {
        let own = serde_json::from_value(serde_json::json!({"status": {"podIPs": [{"ip": "fd00::5"}]}})).unwrap();
        let report = "database=9.0.3\ndatabase=26.10.0\ndatabase=26.7.0\nserver=fd00:0:0:0:0:0:0:5 kc-0-11\n\
                      server=10.0.0.2 kc-0-22\nsilent-server=10.0.0.3 kc-preflight-20260101-000000-33\n\
                      silent-server=10.0.0.4 kc-old-0-44\n";
        let findings = parse(report, "kc", &[own], false);
        assert_eq!(findings.database, Version::parse("26.10.0"));
        assert_eq!(findings.other_servers, ["kc-0-22 at 10.0.0.2", "kc-old-0-44 at 10.0.0.4"]);
        assert_eq!(parse(report, "kc", &[], true).other_servers, ["kc-old-0-44 at 10.0.0.4"]);
    }
}
