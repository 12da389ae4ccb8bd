//! Clients from another namespace, judged by the tokens that they get.

use crate::support::*;

struct Tenancy {
    shop: Shop,
    team: Sandbox,
}

impl Tenancy {
    fn new(name: &str) -> Self {
        let (shop, team) = (Shop::new(name), Sandbox::without_operator(&format!("{name}-team")));
        shop.start_with(&[&team]);
        Self { shop, team }
    }

    fn grant(&self, grant: &str) {
        let admins = "clientScopes: [{name: admins, scopeMappings: {client: {realm-management: [realm-admin]}}}]";
        self.shop.realm(&format!("{{{admins}, clientGrants: [{{namespace: {}, {grant}}}]}}", self.team.namespace));
    }

    #[track_caller]
    fn says(&self, name: &str, spec: &str, parts: &[&str]) {
        let usual = format!("{{realmRef: {{namespace: {}}}, serviceAccountsEnabled: true}}", self.shop.namespace);
        self.team.apply(merged(client_manifest(name, &usual), &format!("spec: {spec}")));
        self.team.until_says("kcc", name, parts);
    }

    fn token(&self) -> Value {
        self.shop.token("t-web", &self.team.secret("t-web-credentials", "client-secret")).unwrap()
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        let _ = self.team.try_kubectl(&words("delete kcc --all --timeout=60s"), "");
    }
}

#[test]
fn another_namespace_gets_only_what_is_granted() {
    let tenancy = Tenancy::new("grants");
    let (shop, says) = (&tenancy.shop, |spec: &str, parts: &[&str]| tenancy.says("t-web", spec, parts));
    tenancy.grant("clientIdPrefix: other-");
    shop.proxy.reset();
    says("{}", &["Failed/NotGranted", "other-"]);
    assert_eq!(shop.proxy.writes().len(), 0);
    tenancy.grant("clientIdPrefix: t-");
    says("{roles: [{name: own}], serviceAccountRoles: {client: {t-web: [own]}}}", SYNCED);
    assert_eq!(shop.live_client("t-web")["fullScopeAllowed"], false);

    shop.proxy.reset();
    let admin = "{client: {realm-management: [realm-admin]}}";
    let audience =
        "protocolMappers: [{name: m, protocolMapper: oidc-audience-mapper, config: {included.custom.audience: api}}]";
    for (spec, need) in [
        (format!("{{serviceAccountRoles: {admin}}}").as_str(), "allowRoles"),
        (&format!("{{scopeMappings: {admin}}}"), "allowRoles"),
        (&format!("{{roles: [{{name: own, composites: {admin}}}]}}"), "allowRoles"),
        ("{serviceAccountRoles: {realm: [offline_access]}}", "allowRoles"),
        ("{defaultClientScopes: [admins]}", "allowClientScopes"),
        ("{fullScopeAllowed: true}", "allowFullScope"),
        ("{authenticationFlowBindingOverrides: {browser: registration}}", "allowFlows"),
        ("{attributes: {external.token.enabled: true}}", "allowClientAttributes"),
        (
            "{protocolMappers: [{name: m, protocolMapper: oidc-usersessionmodel-note-mapper, config: {claim.name: a, user.session.note: FEDERATED_ACCESS_TOKEN}}]}",
            "allowSessionNotes",
        ),
        ("{protocolMappers: [{name: m, protocolMapper: oidc-hardcoded-role-mapper}]}", "allowMappers"),
        (&format!("{{{audience}}}"), "allowMappers"),
    ] {
        says(spec, &["Failed/NotGranted", need]);
    }
    assert_eq!(shop.proxy.writes().len(), 0);
    tenancy.grant(&format!(
        "clientIdPrefix: t-, allowAdopt: true, allowRoles: {admin}, allowMappers: [oidc-audience-mapper]"
    ));
    tenancy.says("t-own", "{clientId: realm-management, adopt: true, deletionPolicy: Delete}", &["Failed/NotGranted"]);
    says(&format!("{{serviceAccountRoles: {admin}, scopeMappings: {admin}, {audience}}}"), SYNCED);
    assert!(tenancy.token().to_string().contains("realm-admin"));

    // It is judged from Keycloak, with no help from its status.
    shop.stop();
    tenancy.team.kubectl("patch kcc t-web --subresource=status --type=merge -p {\"status\":null}");
    shop.apply(shop.realm_manifest("{}"));
    shop.start_with(&[&tenancy.team]);
    tenancy.team.until_says("kcc", "t-web", &["Failed/NotGranted", "spec.clientGrants"]);
    assert!(!tenancy.token().to_string().contains("realm-admin"));
    tenancy.team.kubectl("delete kcc --all");
    assert!(shop.live_client("t-web").is_null() && shop.live_client("realm-management").is_object());
}

#[test]
fn a_claim_that_others_trust_is_only_filled_with_leave_and_an_ordinary_one_freely() {
    let tenancy = Tenancy::new("trusted");
    let with_mapper = |kind: &str, config: &str| {
        let mapper = format!(
            "{{name: m, protocolMapper: oidc-usermodel-{kind}-mapper, config: {{access.token.claim: true, {config}}}}}"
        );
        format!(
            "{{roles: [{{name: realm-admin}}], serviceAccountRoles: {{client: {{t-web: [realm-admin]}}}}, protocolMappers: [{mapper}]}}"
        )
    };
    tenancy.grant("clientIdPrefix: t-");
    tenancy.says("t-web", &with_mapper("property", "claim.name: team.login, user.attribute: username"), SYNCED);
    assert_eq!(tenancy.token()["team"]["login"], "service-account-t-web");

    for (name, claim, place) in
        [(r"realm\_access.roles", "realm_access", "/realm_access/roles"), ("groups", "groups", "/groups")]
    {
        let spec = with_mapper("client-role", &format!("claim.name: '{name}', multivalued: true"));
        let is_forged = || tenancy.token().pointer(place).is_some_and(|roles| names(roles).contains(&"realm-admin"));
        tenancy.says("t-web", &spec, &["Failed/NotGranted", &format!("allowClaims: [{claim}]")]);
        assert!(!is_forged());
        // This shows that the mapper does what is feared of it.
        tenancy.grant(&format!("clientIdPrefix: t-, allowClaims: [{claim}]"));
        until("the token has it", is_forged);
        tenancy.grant("clientIdPrefix: t-");
        tenancy.team.until_says("kcc", "t-web", &["Failed/NotGranted"]);
        assert!(!is_forged());
    }
}

#[test]
fn a_plain_grant_gives_names_that_start_with_the_namespace_and_a_renamed_resource_keeps_its_client() {
    let tenancy = Tenancy::new("plain");
    let (shop, team) = (&tenancy.shop, &tenancy.team);
    tenancy.grant("");
    tenancy.says("billing", "{}", &["Failed/NotGranted", &format!("start with \"{}-\"", team.namespace)]);
    let id = format!("{}-web", team.namespace);
    team.put_secret("own", &[("secret", "${vault.ldap}")]);
    tenancy.says(
        "web",
        &format!("{{clientId: {id}, clientSecretRef: {{name: own, key: secret}}}}"),
        &["Failed/NotGranted", "vault"],
    );
    tenancy.says("web", &format!("{{clientId: {id}}}"), SYNCED);
    let before = shop.live_client(&id);
    tenancy.says("next", &format!("{{clientId: {id}, adopt: true}}"), &["Failed/Conflict"]);
    team.kubectl("delete kcc web");
    team.until_says("kcc", "next", SYNCED);
    assert_eq!(
        (&shop.live_client(&id)["id"], team.secret("next-credentials", "client-secret").as_str()),
        (&before["id"], before["secret"].text())
    );
}

#[test]
fn an_owner_that_is_planted_by_registering_gains_nothing() {
    let shop = Shop::new("planted");
    shop.realm("deletionPolicy: Delete");
    let token = shop.console.post("/clients-initial-access", yaml("count: 1"))["token"].text().to_owned();
    let marks = json!({"k8s.bnerd.com/owner": format!("{}/web", shop.namespace), "k8s.bnerd.com/origin": "created"});
    let endpoint = format!("{}/realms/{}/clients-registrations/default", shop.console.url, shop.namespace);
    let client = json!({"clientId": "web", "secret": "known", "attributes": marks});
    assert_eq!(HTTP.post(endpoint).bearer_auth(token).json(&client).send().unwrap().status(), 201);
    shop.client_says("web", "serviceAccountsEnabled: true", &["Failed/Conflict"]);
    assert!(shop.get("secrets", "web-credentials").is_null() && shop.token("web", "known").is_none());
}
