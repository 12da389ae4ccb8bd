//! The commands in `docs/tutorial.md`, one after the other.

use crate::support::*;

#[test]
fn the_tutorial_leads_from_an_empty_namespace_through_an_upgrade() {
    let (_cores, sandbox, port) = (Cores::take(), Sandbox::new("tutorial"), free_port());
    for volume in ["data", "backups"] {
        run("volume", &[&format!("{}-{volume}", sandbox.namespace)]);
    }
    let door = format!("--entrypoints.secure.address=:{port} --entrypoints.secure.http.tls");
    let routes = format!("--providers.kubernetesingress.namespaces={}", sandbox.namespace);
    let _traefik = Program::start("traefik", &format!("--global.checknewversion=false {door} {routes}"));
    let dns = format!(r#"curl() {{ command curl --noproxy '*' --connect-to ::{NODE}:{port} "$@"; }}"#);
    sandbox.follow("tutorial", "", &format!("HOST=auth.example.com POSTGRES={POSTGRES}; {dns}"));
    let status = sandbox.get("kci", "my-keycloak")["status"].clone();
    assert_eq!((status["observedVersion"].text(), status["backups"][0]["version"].text()), ("26.7.0", "26.6.4"));
    sandbox.kubectl("delete kcc,kcr --all");
}
