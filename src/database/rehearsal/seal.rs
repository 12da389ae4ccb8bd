//! Keeps the Keycloak of a rehearsal from reaching anything but the copy. It has the live realms' mail servers,
//! directories and webhooks, and would run whatever is due.

use std::process::{Child, Command};

use anyhow::{Result, anyhow};
use landlock::{AccessNet, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr};

use super::COPY_PORT;

/// Nothing listens there.
const DEAD_PORT: u16 = 9;

/// Starts `keycloak` with two seals. The JVM resolves no name, and sends its sockets to a proxy that does not exist.
/// And from Linux 6.7 on, the kernel refuses it every TCP port but the copy's.
pub fn spawn(keycloak: &mut Command) -> Result<Child> {
    let hosts = tempfile::NamedTempFile::new()?.keep()?.1;
    let own_name = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
    std::fs::write(&hosts, format!("127.0.0.1 localhost {own_name}"))?;
    let proxies =
        ["socksProxy", "http.proxy", "https.proxy"].map(|it| format!("-D{it}Host=127.0.0.1 -D{it}Port={DEAD_PORT}"));
    let earlier = std::env::var("JAVA_OPTS_APPEND").unwrap_or_default();
    let direct = "-DsocksNonProxyHosts=127.0.0.1 -Dhttp.nonProxyHosts=127.0.0.1";
    keycloak.env(
        "JAVA_OPTS_APPEND",
        format!("{earlier} -Djdk.net.hosts.file={} {} {direct}", hosts.display(), proxies.join(" ")),
    );

    // Landlock binds the thread that asks for it, and what that starts.
    let sealed = || {
        let rules = Ruleset::default().handle_access(AccessNet::ConnectTcp)?.create()?;
        rules.add_rule(NetPort::new(COPY_PORT, AccessNet::ConnectTcp))?.restrict_self()?;
        Ok(keycloak.spawn()?)
    };
    std::thread::scope(|threads| threads.spawn(sealed).join()).map_err(|_| anyhow!("Keycloak was not started"))?
}
