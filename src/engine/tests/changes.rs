//! The changes between a spec and a realm.

use super::*;
use crate::engine::model::compare::same;

#[test]
fn values_are_compared_however_keycloak_spells_them() {
    for (kind, desired, live, is_same) in [
        (Kind::Client, "false", "null", true),
        (Kind::Client, "0", "null", true),
        (Kind::Client, "['']", "null", true),
        (Kind::Client, "null", "{}", true),
        (Kind::Client, "null", "''", true),
        (Kind::Client, "true", "null", false),
        (Kind::Client, "null", "1", false),
        (Kind::Client, "null", "[a]", false),
        (Kind::Client, "0", "''", false),
        (Kind::Client, "'1'", "1", true),
        (Kind::Client, "true", "'true'", true),
        (Kind::Client, "'2'", "1", false),
        (Kind::Client, "secret", "'**********'", true),
        (Kind::Client, "''", "'**********'", false),
        (Kind::Client, "[a, b]", "[b, a]", true),
        (Kind::Client, "[a, '']", "[a]", true),
        (Kind::Client, "[a, b]", "[a]", false),
        (Kind::Client, "[a]", "[a, b]", false),
        (Kind::ClientPolicy, "[{a: 1}, {b: 2}]", "[{b: 2}, {a: 1, added: 3}]", true),
        (Kind::Flow, "[{a: 1}, {b: 2}]", "[{b: 2}, {a: 1}]", false),
        (Kind::Flow, "[{a: 1}]", "[{a: 1}, {a: 1}]", false),
        (Kind::Flow, "[{a: [x, z]}]", "[{a: [z, x]}]", true),
        (Kind::Realm, "false", "null", false),
        (Kind::Realm, "0", "null", false),
        (Kind::Realm, "''", "null", true),
    ] {
        let [desired, live] = [desired, live].map(yaml);
        assert_eq!(same(kind, "executions", &desired, &live), is_same, "{kind}: {desired} and {live}");
    }
    assert!(same(Kind::Realm, "eventsExpiration", &json!(0), &Value::Null));
}

#[test]
fn an_edit_and_drift_in_one_object_are_two_changes() {
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&client("name: a, description: a"), &mut inventory, &mut live);
    apply(&mut live, &Change::new(Action::Update, &web(), vec![Edit::set("description", "by hand")]));
    let changes = diff(&client("name: b, description: a"), &mut inventory, &live).changes();
    assert_eq!(lines(&changes), ["update client web name=b", "drift: update client web description=a"]);
    assert_eq!(
        (changes[1].place().as_str(), &changes[1].edits[0].old),
        (r#"client "web" (description)"#, &json!("by hand"))
    );
    assert_eq!(Change::new(Action::Update, &web(), Vec::new()).to_string(), r#"update client "web""#);
}

#[test]
fn a_field_that_leaves_the_spec_goes_back_to_its_default_once() {
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&client("name: a, enabled: false"), &mut inventory, &mut live);
    let changes = diff(&client(""), &mut inventory, &live).changes();
    assert_eq!(lines(&changes), ["update client web enabled=true name=null"]);
    assert!(changes[0].edits[1].old == "a" && !changes[0].edits[1].secret);
    inventory.record(&changes[0]);
    assert_eq!(lines(&diff(&client(""), &mut inventory, &live).changes()), NONE);
}

#[test]
fn what_leaves_the_spec_goes_last_and_takes_its_contents_along() {
    let before = realm("groups: [{name: a, subGroups: [{name: b}]}, {name: c}]");
    let changes = after(shop(""), [before, realm("groups: [{name: d}]")]);
    assert_eq!(changes, ["create group d", "remove group a", "remove group c"]);
    let [before, now] = ["{name: a, subGroups: [{name: b}]}", "{name: a, attributes: {k: [v]}}"];
    let changes = after(shop(""), [before, now].map(|group| realm(&format!("groups: [{group}]"))));
    assert_eq!(changes, ["update group a attributes.k=[v]", "remove group a > group b"]);
    let before = realm("roles: [{name: a}], clientScopes: [{name: email, attributes: {k: v}}]");
    assert_eq!(after(shop(""), [before, realm("")]), ["update clientScope email attributes.k=null", "remove role a"]);
}

#[test]
fn a_removal_is_remembered_until_it_is_made() {
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&realm("roles: [{name: a}]"), &mut inventory, &mut live);
    diff(&realm(""), &mut inventory, &live);
    let changes = diff(&realm(""), &mut inventory, &live).changes();
    assert_eq!(lines(&changes), ["remove role a"]);
    inventory.record(&changes[0]);
    assert_eq!(Vec::from_iter(inventory.0.keys()), [&Address::REALM]);
}

#[test]
fn an_inventory_notes_what_was_made_and_the_fields_that_a_spec_set() {
    let declared = || vec![Edit { digest: Some("s".into()), ..Edit::set("name", "a") }];
    for (action, edits, noted) in [
        (Action::Create, Vec::new(), Some(0)),
        (Action::Update, declared(), Some(1)),
        (Action::Update, vec![Edit::set("secret", "a")], None),
    ] {
        let mut inventory = Inventory::default();
        inventory.record(&Change::new(action, &web(), edits));
        assert_eq!(inventory.0.get(&web()).map(|entry| entry.digests.len()), noted);
    }
}

#[test]
fn an_object_that_is_gone_comes_back_as_drift_unless_its_spec_has_changed() {
    let role = |description| realm(&format!("roles: [{{name: a, description: {description}}}]"));
    let mut inventory = Inventory::default();
    converge(&role("x"), &mut inventory, &mut shop(""));
    assert_eq!(["x", "z"].map(|now| diff(&role(now), &mut inventory, &shop("")).changes()[0].drift), [true, false]);
}

#[test]
fn a_user_that_leaves_the_spec_is_disabled_unless_it_is_to_be_deleted() {
    for (user, expected) in [
        ("username: Ann", &["update user ann enabled=false"][..]),
        ("username: ann, enabled: false", &[]),
        ("username: ann, removalPolicy: Delete", &["remove user ann"]),
    ] {
        assert_eq!(after(shop(""), [realm(&format!("users: [{{{user}}}]")), realm("")]), expected);
    }
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&realm("users: [{username: ann}]"), &mut inventory, &mut live);
    assert_eq!(converge(&realm(""), &mut inventory, &mut live)[0].edits[0].old, true);
    assert_eq!(inventory.note(&Address::top(Kind::User, "ann")), Some(crate::engine::model::inventory::Note::Disabled));
}

#[test]
fn a_user_that_exists_gets_no_password_and_no_notes() {
    let user = "{username: ann, adopt: true, removalPolicy: Delete, initialPasswordSecretRef: {name: missing, key: k}}";
    let live = shop("users: [{username: ann, enabled: true}]");
    let found = diff(&realm(&format!("users: [{user}]")), &mut Inventory::default(), &live);
    assert!(found.problems.is_empty() && found.changes().is_empty());
    assert_eq!(
        after(live, [realm("users: [{username: ann, adopt: true, firstName: Ann}]")]),
        ["update user ann firstName=Ann"]
    );
}

#[test]
fn without_its_secret_an_object_is_not_made() {
    let desired = realm(
        "smtpPasswordSecretRef: {name: s, key: k}, identityProviders: [{alias: a, providerId: oidc, secretConfig: {clientSecret: {name: s, key: k}}}]",
    );
    let found = diff(&desired, &mut Inventory::default(), &shop(""));
    assert_eq!(lines(&found.writes), NONE);
    assert!(found.problems[1].message.starts_with(r#"identityProvider "a" (config.clientSecret): "#));
}

#[test]
fn a_masked_secret_is_written_when_its_secret_changes_and_is_never_shown() {
    for (list, shown, written) in [
        ("identityProviders: [{alias: a, providerId: p, @}]", "'**********'", "two"),
        ("userFederation: [{name: a, providerId: p, @}]", "['**********']", "[two]"),
    ] {
        let spec = |text| with_secrets(realm(&list.replace('@', "secretConfig: {k: {name: s, key: k}}")), text);
        let (mut live, mut inventory) = (shop(""), Inventory::default());
        let made = converge(&spec("one"), &mut inventory, &mut live).remove(0);
        apply(
            &mut live,
            &Change::new(Action::Update, &made.address, vec![Edit::set("config.k", yaml::<Value>(shown))]),
        );
        assert_eq!(lines(&diff(&spec("one"), &mut inventory, &live).changes()), NONE);
        for (desired, value) in [(spec("two"), written), (realm(&list.replace('@', "")), "null")] {
            let changes = diff(&desired, &mut inventory, &live).changes();
            assert!(lines(&changes)[0].ends_with(&format!(" a config.k={value}")) && changes[0].edits[0].secret);
        }
    }
}

#[test]
fn an_entry_that_leaves_a_nested_object_is_written_and_an_adopted_one_that_covers_the_spec_is_not() {
    let profile = |entries| {
        realm(&format!("clientProfiles: [{{name: p, executors: [{{executor: e, configuration: {{{entries}}}}}]}}]"))
    };
    assert_eq!(after(shop(""), [profile("a: 1, b: 2"), profile("a: 1")]).len(), 1);
    let live = shop("clientProfiles: {profiles: [{name: p, executors: [{executor: e, configuration: {a: 1, b: 2}}]}]}");
    assert_eq!(after(live, [profile("a: 1")]), NONE);
}

#[test]
fn nothing_is_written_that_would_replace_a_key() {
    let key = |fields| realm(&format!("keyProviders: [{{name: k, {fields}}}]"));
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&key("providerId: rsa, config: {keySize: ['2048']}"), &mut inventory, &mut live);
    let found = diff(&key("providerId: ec, config: {keySize: ['4096'], priority: ['1']}"), &mut inventory, &live);
    assert_eq!(
        (lines(&found.writes), found.problems.len()),
        (vec!["update keyProvider k config.priority=[1]".into()], 2)
    );
    assert_eq!(lines(&diff(&key("providerId: rsa"), &mut inventory, &live).changes()), NONE);
}

#[test]
fn a_directorys_own_mappers_go_back_to_keycloaks_values() {
    let ldap = |mappers: &str| realm(&format!("userFederation: [{{name: d, providerId: ldap, mappers: [{mappers}]}}]"));
    let both =
        |config| ldap(&["email", "own"].map(|name| format!("{{name: {name}, providerId: p, {config}}}")).join(","));
    let changes = after(shop(""), [both("config: {ldap.attribute: [v]}"), both("")]);
    assert_eq!(
        changes,
        ["email config.ldap.attribute=[mail]", "own config.ldap.attribute=null"]
            .map(|it| format!("update federation d > federationMapper {it}"))
    );
    assert_eq!(after(shop(""), [both(""), ldap("")]), ["remove federation d > federationMapper own"]);
}

#[test]
fn authorization_comes_with_its_client_and_only_unusual_fields_are_written() {
    let changes = |fields| after(shop("clients: [{clientId: web}]"), [client(&format!("authorization: {{{fields}}}"))]);
    assert_eq!(changes("decisionStrategy: UNANIMOUS"), ["update client web authorizationServicesEnabled=true"]);
    assert_eq!(
        changes("decisionStrategy: AFFIRMATIVE")[1],
        "update client web > authorization decisionStrategy=AFFIRMATIVE"
    );
}

/// With a realm that gives `email` by default, `phone` on request, and `role_list` to SAML clients.
fn with_scopes(default: &str, optional: &str) -> Live {
    let scopes = "{name: email, protocol: oidc}, {name: phone, protocol: oidc}, {name: role_list, protocol: saml}";
    let client =
        format!("clientId: web, protocol: oidc, defaultClientScopes: [{default}], optionalClientScopes: [{optional}]");
    let lists = "defaultDefaultClientScopes: [email, role_list], defaultOptionalClientScopes: [phone]";
    Live::new("shop", yaml(&format!("{{clientScopes: [{scopes}], {lists}, clients: [{{{client}}}]}}")))
}

fn short(changes: Vec<String>) -> Vec<String> {
    changes.iter().map(|line| line.replace("client web > ", "").replace("Scope > clientScope", "")).collect()
}

#[test]
fn a_declared_list_of_scopes_holds_no_others_and_a_later_one_is_drift() {
    let (mut live, mut inventory) = (with_scopes("basic, email, other", "phone"), Inventory::default());
    let desired = client("defaultClientScopes: [email]");
    assert_eq!(short(lines(&converge(&desired, &mut inventory, &mut live))), ["remove default other"]);
    let changes = diff(&desired, &mut inventory, &with_scopes("email, other", "")).changes();
    assert_eq!(short(lines(&changes)), ["drift: remove default other"]);
}

#[test]
fn a_scope_that_joins_one_list_leaves_the_other() {
    let (expected, moved) = (["create default phone", "remove optional phone"], "defaultClientScopes: [phone]");
    assert_eq!(short(after(with_scopes("", "phone"), [client(moved)])), expected);
    assert_eq!(
        short(after(with_scopes("", "phone"), [client(&format!("{moved}, optionalClientScopes: []"))])),
        expected
    );
    let mut inventory = Inventory::default();
    converge(&client(moved), &mut inventory, &mut with_scopes("", ""));
    let changes = diff(&client(moved), &mut inventory, &with_scopes("", "phone")).changes();
    assert_eq!(short(lines(&changes)), expected.map(|line| format!("drift: {line}")));
}

#[test]
fn a_list_of_scopes_that_leaves_the_spec_is_the_realms_again() {
    let changes = |before, now| short(after(with_scopes("email", "phone"), [client(before), client(now)]));
    assert_eq!(changes("defaultClientScopes: [email]", ""), NONE);
    assert_eq!(changes("defaultClientScopes: []", ""), ["create default email"]);
    assert_eq!(
        changes("defaultClientScopes: [], optionalClientScopes: []", ""),
        ["create default email", "create optional phone"]
    );
    assert_eq!(
        changes("defaultClientScopes: [phone]", ""),
        ["create optional phone", "create default email", "remove default phone"]
    );
    assert_eq!(changes("defaultClientScopes: []", "optionalClientScopes: [email, phone]"), ["create optional email"]);
    let removed_by_hand = after(with_scopes("email", ""), [client("defaultClientScopes: [email]"), client("")]);
    assert_eq!(removed_by_hand, NONE);
}

#[test]
fn what_keycloak_has_filled_in_follows_the_field_that_it_came_from() {
    let filled_in = "rootUrl: 'https://a', adminUrl: 'https://a', redirectUris: ['https://a/*']";
    let moved = |origins: &str, spec: &str| {
        let live = shop(&format!("clients: [{{clientId: web, {filled_in}, webOrigins: ['{origins}']}}]"));
        after(live, [client("rootUrl: 'https://a'"), client(spec)]).concat().replace("https://", "")
    };
    for (origins, spec, edits) in [
        ("https://a", "rootUrl: 'https://b'", "rootUrl=b adminUrl=b redirectUris=[b/*] webOrigins=[b]"),
        ("https://a", "", "rootUrl=null adminUrl=null redirectUris=null webOrigins=[]"),
        ("https://a", "rootUrl: 'https://a', redirectUris: ['https://b/cb']", "redirectUris=[b/cb] webOrigins=[b]"),
        ("https://a", "rootUrl: 'https://b', redirectUris: ['https://a/*']", "rootUrl=b adminUrl=b"),
        ("https://console", "rootUrl: 'https://b'", "rootUrl=b adminUrl=b redirectUris=[b/*]"),
    ] {
        assert_eq!(moved(origins, spec), format!("update client web {edits}"));
    }
}

#[test]
fn a_field_that_is_dropped_as_its_source_changes_gets_the_new_sources_value() {
    let old = "rootUrl: 'https://a', adminUrl: 'https://a/admin', redirectUris: ['https://a/cb'], webOrigins: [+]";
    for (spec, edits) in [
        ("rootUrl: 'https://b'", "rootUrl=b adminUrl=b redirectUris=[b/*] webOrigins=[b]"),
        ("redirectUris: ['https://b/cb']", "redirectUris=[b/cb] adminUrl=null rootUrl=null webOrigins=[b]"),
        ("", "adminUrl=null redirectUris=null rootUrl=null webOrigins=[]"),
    ] {
        let changes = after(shop(""), [client(old), client(spec)]).concat().replace("https://", "");
        assert_eq!(changes, format!("update client web {edits}"));
    }
}
