//! From what Keycloak sends to objects.

use std::rc::Rc;

use super::*;
use crate::engine::kinds::flow::steps;

fn objects(export: &str) -> Vec<String> {
    let live = Live::new("shop", yaml(&format!("{{realm: shop, {export}}}")));
    live.objects.keys().skip(1).map(|address| address.to_string().replace('"', "").replace(" > ", "/")).collect()
}

#[test]
fn what_an_export_lists_apart_moves_to_its_owner() {
    let roles = "{realm: [{name: a}, {name: default-roles-shop, composites: {realm: [a]}}],
        client: {web: [{name: b, composites: {realm: [a]}}]}}";
    assert_eq!(
        objects(&format!("roles: {roles}")),
        [
            "client web",
            "client web/role b",
            "client web/role b/composite/role a",
            "role a",
            "role default-roles-shop",
            "defaultRole/role a"
        ]
    );
    assert_eq!(
        objects(
            "clients: [{clientId: api}, {clientId: web}], scopeMappings: [{client: web, roles: [a]}], clientScopeMappings: {api: [{clientScope: s, roles: [b]}]}"
        ),
        [
            "client api",
            "client web",
            "client web/scopeMapping/role a",
            "clientScope s",
            "clientScope s/scopeMapping/client api/role b"
        ]
    );
    assert_eq!(
        objects("users: [{username: x, serviceAccountClientId: web, realmRoles: [a, default-roles-shop]}]"),
        ["client web", "client web/serviceAccount", "client web/serviceAccountRole/role a"]
    );
    assert_eq!(
        objects(
            "identityProviderMappers: [{name: m, identityProviderAlias: p}], organizations: [{alias: o, identityProviders: [{alias: p}]}], localizationTexts: {de: {a: b}}"
        ),
        [
            "identityProvider p",
            "identityProvider p/providerMapper m",
            "organization o",
            "organization o/organizationProvider/identityProvider p",
            "localization de"
        ]
    );
    assert_eq!(
        objects("clients: [{clientId: web, authorizationSettings: {policies: [{name: p, type: scope}]}}]")[2],
        "client web/authorization/permission p"
    );
}

#[test]
fn a_slash_in_the_name_of_a_group_is_no_step_in_its_path() {
    let groups = "[{name: a, path: /a, subGroups: [{name: b/c, path: /a/b/c, clientRoles: {web: [r]}}]}]";
    assert_eq!(
        objects(&format!("groups: {groups}, users: [{{username: ann, groups: [/a/b/c]}}]"))[2..],
        ["group a/group b/c/roleMapping/client web/role r", "user ann", "user ann/membership/group a/group b/c"]
    );
    let twins = "groups: [{name: a/b, id: g1, path: /a/b}, {name: a, subGroups: [{name: b, id: g2, path: /a/b}]}]";
    let joined = |group| objects(&format!("{twins}, defaultGroups: [{group}]")).pop().unwrap();
    let expected = ["group a/b", "group a/group b", "group a/group b"].map(|group| format!("defaultGroup/{group}"));
    assert_eq!(["{id: g1, path: /a/b}", "{id: g2, path: /a/b}", "/a/b"].map(joined), expected);
    assert_eq!(Address::group("/a/b~/c").path(), "/a/b~/c");
}

#[test]
fn a_flow_is_a_tree_even_if_it_names_itself_and_a_client_names_it_by_alias() {
    let executions = "[{flowAlias: inner, priority: 2}, {authenticator: a, authenticatorConfig: c, priority: 1}]";
    let live = shop(&format!(
        "authenticationFlows: [{{alias: inner, authenticationExecutions: [{{flowAlias: inner}}]}},
           {{alias: own, id: f1, topLevel: true, authenticationExecutions: {executions}}}],
         authenticatorConfig: [{{alias: other}}, {{alias: c, config: {{k: v}}}}],
         clients: [{{clientId: web, authenticationFlowBindingOverrides: {{browser: f1}}}}]"
    ));
    let steps = steps(live.value(&Address::top(Kind::Flow, "own"), "executions"));
    assert_eq!((&steps[0]["config"]["k"], &steps[1]["subFlow"], steps.len()), (&json!("v"), &json!("inner"), 3));
    assert!(!live.has(&Address::top(Kind::Flow, "inner")));
    assert_eq!(live.value(&web(), "authenticationFlowBindingOverrides.browser"), "own");
}

#[test]
fn sub_flows_are_followed_to_a_depth_of_sixteen() {
    let link =
        |n| format!("{{alias: f{n}, topLevel: {}, authenticationExecutions: [{{flowAlias: f{}}}]}},", n == 0, n + 1);
    let live = shop(&format!("authenticationFlows: [{}]", (0..30).map(link).collect::<String>()));
    let flow = live.value(&Address::top(Kind::Flow, "f0"), "executions");
    assert_eq!(steps(flow).iter().filter(|step| step["subFlow"].is_string()).count(), 16);
}

#[test]
fn a_folded_client_shows_its_owner_and_opens_to_what_an_export_would_give() {
    let client = "{clientId: web, id: c1, name: f1, attributes: {a: b, k8s.bnerd.com/owner: shop/web},
        defaultClientScopes: [email], authenticationFlowBindingOverrides: {browser: f1}}";
    let rest = "roles: {client: {web: [{name: r}]}}, authenticationFlows: [{alias: own, id: f1, topLevel: true}],
        users: [{id: u1, serviceAccountClientId: web}]";
    let (whole, mut folded) = (shop(&format!("{rest}, clients: [{client}]")), shop(rest));
    folded.fold_in(serde_json::value::to_raw_value(&yaml::<Value>(client)).unwrap()).unwrap();
    let shown = ["id", "attributes.k8s.bnerd.com/owner", "attributes.a"].map(|field| folded.text(&web(), field));
    assert_eq!(shown, [Some("c1"), Some("shop/web"), None]);
    assert!(folded.unfold(&Address::top(Kind::Role, "web")).is_empty());

    let folded = Rc::new(folded);
    let of_realm = folded.open(&Address::REALM);
    let bound = |alias| of_realm.bindings(alias).map(|(bound, field)| format!("{bound} {field}")).collect::<Vec<_>>();
    assert_eq!(bound("browser"), ["realm browserFlow"]);
    assert_eq!(bound("own"), [r#"client "web" authenticationFlowBindingOverrides.browser"#]);

    let opened = folded.open(&web());
    assert_eq!(opened.realm, "shop");
    assert!(whole.objects.iter().all(|(address, fields)| opened.get(address) == Some(fields)));
    for kind in [Kind::Role, Kind::DefaultScope] {
        assert!(opened.children(&web(), kind).eq(whole.children(&web(), kind)));
        assert_eq!(opened.children(&web(), kind).count(), 1);
    }
}

#[test]
fn what_keycloak_makes_itself_is_told_from_what_people_make() {
    let (shop, master) = (shop(""), Live::new("master", Value::Null));
    let (role, scope) = (|name| Address::top(Kind::Role, name), |name| Address::top(Kind::ClientScope, name));
    let uma = web().child(Kind::Role, "uma_protection");
    for (address, in_shop, in_master) in [
        (role("offline_access"), true, true),
        (role("admin"), false, true),
        (Address::top(Kind::Client, "shop-realm"), false, true),
        (web().child(Kind::Role, "admin"), false, false),
        (role("uma_protection"), false, false),
        (web().link(Kind::ServiceAccountRole, &uma), true, true),
        (web().link(Kind::ServiceAccountRole, &role("admin")), false, false),
        (web().child(Kind::ServiceAccount, ""), true, true),
        (Address::top(Kind::Federation, "d").child(Kind::FederationMapper, "email"), true, true),
        (uma.clone(), true, true),
        (scope("service_account"), true, true),
        (scope("own"), false, false),
    ] {
        assert_eq!([&shop, &master].map(|live| live.is_built_in(&address)), [in_shop, in_master], "{address}");
    }
    assert!(shop.fresh().contains_key(&Address::REALM) && fresh("a\"b")["realm"] == "a\"b");
    assert!(uma.is_of_client() && !role("admin").is_of_client());
}
