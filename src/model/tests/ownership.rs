//! Who may write what, and what goes with a resource.

use super::*;
use crate::model::parting::{self, Parting};

fn marked(owner: &str, origin: &str) -> String {
    format!("attributes: {{k8s.bnerd.com/owner: {owner}, k8s.bnerd.com/origin: {origin}}}")
}

fn with_web(fields: &str) -> Live {
    shop(&format!("clients: [{{clientId: web, id: c1, {fields}}}]"))
}

#[test]
fn what_exists_is_a_conflict_until_it_is_adopted_and_a_living_owner_always_is() {
    let assess = |spec, fields: &str, lives| subject(spec).assess(&with_web(fields), |_| lives, 0);
    let other = marked("team/web", "created");
    assert_refused(assess("", "", false), Reason::Conflict, "no resource made it");
    assert_refused(assess("", &other, false), Reason::Conflict, "belonged to team/web");
    assert_refused(assess("adopt: true", &other, true), Reason::Conflict, "belongs to team/web");
    assert!(assess("adopt: true", &other, false).is_ok() && assess("", &marked("shop/web", "created"), true).is_ok());
}

#[test]
fn the_id_in_the_status_outlasts_an_erased_mark() {
    let mut claim = subject("").claim;
    assert!(!claim.holds(&shop("")));
    for (id, holds) in [("c1", true), ("c2", false)] {
        claim.known_id = Some(id.into());
        assert_eq!(claim.holds(&with_web("")), holds);
    }
}

#[test]
fn only_what_a_resource_made_itself_is_marked_as_created() {
    let origin = |live: Live| subject("").claim.marks(&live, &Ledger::default()).remove(1).new;
    assert_eq!([shop(""), with_web(&marked("shop/web", "created"))].map(origin), ["created"; 2]);
    let others = [marked("shop/web", "adopted"), marked("team/web", "created"), String::new()];
    assert_eq!(others.map(|fields| origin(with_web(&fields))), ["adopted"; 3]);
}

#[test]
fn a_ledger_counts_for_its_owner_and_within_its_own_object() {
    let entries = |owner| {
        let declared = r#"k8s.bnerd.com/declared: '[[[["client","web"]],{}],[[["role","admin"]],{}]]'"#;
        subject("")
            .claim
            .ledger(&with_web(&format!("attributes: {{k8s.bnerd.com/owner: {owner}, {declared}}}")))
            .0
            .len()
    };
    assert_eq!(["shop/web", "team/web"].map(entries), [1, 0]);
}

#[test]
fn a_new_realm_is_made_bare_and_one_that_was_in_step_and_is_gone_is_drift() {
    let spec = yaml("{settings: {enabled: false}, roles: [{name: a}], driftPolicy: Report}");
    for was_in_step in [false, true] {
        let mut realm = Subject::realm(&Key::new("shop", "shop"), &spec, Past { id: None, was_in_step }).unwrap();
        let changes = realm.assess(&Live::new("shop", Value::Null), |_| false, 0).unwrap().changes;
        let bare = "create realm enabled=false adminEventsEnabled=true attributes.adminEventsExpiration=604800";
        assert!(changes.len() == 1 && lines(&changes)[0].ends_with(bare));
        assert_eq!((realm.only_reports(&changes[0]), subject("").only_reports(&changes[0])), (was_in_step, false));
    }
}

#[test]
fn only_an_edit_of_a_clients_own_fields_gets_a_head_start() {
    let ours = with_web(&marked("shop/web", "created"));
    let change = |mut subject: Subject, live| lines(subject.own_fields_change(live).as_slice());
    assert_eq!(change(subject("name: a, roles: [{name: r}]"), &ours), ["update client web name=a"]);
    assert_eq!(change(subject("roles: [{name: r}]"), &ours), NONE);
    assert_eq!(change(subject("name: a, authenticationFlowBindingOverrides: {browser: f}"), &ours), NONE);
    let (unmarked, theirs) = (with_web(""), with_web(&marked("team/web", "created")));
    assert_eq!(change(subject("name: a, adopt: true"), &unmarked), NONE);
    assert_eq!(change(guest("name: a", "").unwrap(), &theirs), NONE);
}

/// The resource team/web, in a realm with this grant for it.
fn guest(spec: &str, grant: &str) -> Result<Subject, Problem> {
    let realm = yaml(&format!("clientGrants: [{{namespace: team, {grant}}}]"));
    Subject::client(&Key::new("team", "web"), &client_spec(spec), &realm, Past::default())
}

#[test]
fn another_namespace_gets_only_what_its_grant_allows() {
    let others = format!(
        "clients: [{{clientId: own, {}}}, {{clientId: api, {}}}]",
        marked("team/own", "created"),
        marked("shop/api", "created")
    );
    let assess = |spec, grant| guest(spec, grant)?.assess(&shop(&others), |_| true, 0);
    for (spec, cause, grant) in [
        ("adopt: true", "allowAdopt", "allowAdopt: true"),
        ("fullScopeAllowed: true", "allowFullScope", "allowFullScope: true"),
        (
            "protocolMappers: [{name: m, protocolMapper: oidc-hardcoded}]",
            "allowMappers",
            "allowMappers: [oidc-hardcoded]",
        ),
        (
            "protocolMappers: [{name: m, protocolMapper: p, config: {claim.name: realm_access.roles}}]",
            "[p]",
            "allowMappers: [p]",
        ),
        ("scopeMappings: {realm: [admin]}", "allowRoles", "allowRoles: {realm: [admin]}"),
        ("serviceAccountRoles: {client: {api: [r]}}", "allowRoles", "allowRoles: {client: {api: [r]}}"),
    ] {
        assert_refused(assess(spec, ""), Reason::NotGranted, cause);
        assert_eq!(assess(spec, grant).err(), None);
    }
    let harmless = "protocolMappers: [{name: m, protocolMapper: p}], scopeMappings: {client: {own: [r], later: [r]}}";
    assert_eq!(lines(&assess(harmless, "").unwrap().changes)[0], "create client web fullScopeAllowed=false");
    assert!(
        guest("adopt: true, scopeMappings: {client: {web: [r]}}", "allowAdopt: true")
            .unwrap()
            .assess(&with_web(""), |_| true, 0)
            .is_ok()
    );

    assert_refused(guest("", "clientIdPrefix: team-"), Reason::NotGranted, r#"start with "team-""#);
    assert!(guest("clientId: team-web", "clientIdPrefix: team-").is_ok());
    let ungranted = Subject::client(&Key::new("team", "web"), &client_spec(""), &Default::default(), Past::default());
    assert_refused(ungranted, Reason::NotGranted, "does not list the namespace team");
}

#[test]
fn a_client_goes_with_its_resource_if_that_made_it_or_says_so() {
    for (spec, origin, goes) in [
        ("", "created", true),
        ("", "adopted", false),
        ("deletionPolicy: Retain", "created", false),
        ("deletionPolicy: Delete", "adopted", true),
    ] {
        assert_eq!(parting::deletes_client(&client_spec(spec), &with_web(&marked("shop/web", origin)), &web()), goes);
    }
    let account = Address::top(Kind::Client, "account");
    assert!(!parting::deletes_client(&client_spec("deletionPolicy: Delete"), &shop(""), &account));
}

#[test]
fn a_realm_goes_with_its_resource_if_nothing_would_be_lost_or_that_says_so() {
    let claim = Subject::realm(&Key::new("shop", "shop"), &Default::default(), Past::default()).unwrap().claim;
    let part = |spec, live, has_users| match parting::of_realm(&yaml(spec), &claim, &live, has_users, |key, _| {
        key.name == "web"
    }) {
        Parting::Spare(why) => why,
        other => format!("{other:?}"),
    };
    let made = |more: &str| shop(&format!("{}, {more}", marked("shop/shop", "created")));
    let with_client = |owner| {
        made(&format!("clients: [{{clientId: web, {}}}, {{clientId: admin-permissions}}]", marked(owner, "created")))
    };
    let directory = "components: {org.keycloak.storage.UserStorageProvider: [{name: d}]}";
    let mut master = made("");
    master.realm = "master".into();
    for (spec, live, has_users, outcome) in [
        ("{}", with_client("shop/web"), false, "Delete"),
        ("{}", with_client("shop/gone"), false, r#"no resource declares its client "web""#),
        ("{}", made(""), true, "it has users"),
        ("{}", made(directory), false, r#"it has the federation "d""#),
        ("{}", shop(&marked("shop/shop", "adopted")), false, "Leave"),
        ("deletionPolicy: Delete", made(""), true, "Delete"),
        ("deletionPolicy: Delete", shop(""), false, "Leave"),
        ("deletionPolicy: Delete", master, false, "never deleted"),
    ] {
        let said = part(spec, live, has_users);
        assert!(said.contains(outcome), "{said} is not {outcome}");
    }
}
