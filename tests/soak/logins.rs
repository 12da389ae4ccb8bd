//! People log in to real Keycloak while it is upgraded.

use crate::support::*;

#[test]
fn none_is_lost_with_two_replicas_through_every_guard_and_an_automatic_roll() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("logins"));
    let database = sandbox.create_database("secret");
    sandbox.add_backup_claim();
    let image =
        "{spec: {versions: {26.7.3: {image: 'quay.io/keycloak/keycloak:26.7.3', recreate: true}, 26.7.5: null}}}";
    sandbox.patch("kcvm", "default", image);
    sandbox.apply(keycloak(&format!(
        "{{version: 26.7.0, replicas: 2, database: {database}, features: {{enabled: [stateless]}}, backup: {{claimName: backups}},
          upgrade: {{rehearsal: {{image: '{POSTGRES}'}}, window: {{schedule: '* * * * *', duration: 1h}}, onFailure: Restore, holdTimeout: 3m}}}}"
    )));
    sandbox.until_ready("26.7.0");
    let people = People::create(&sandbox.admin());
    assert_no_login_is_lost(&people, || {
        sandbox.edit("{version: 26.7.3}");
        assert!(sandbox.until_ready("26.7.3")["status"]["upgrades"][0]["backup"].is_string());
        sandbox.edit("{upgrade: {automatic: Patches}}");
        assert_eq!(sandbox.until_ready("26.7.4")["status"]["upgrades"][0]["strategy"], "Roll");
    });
}
