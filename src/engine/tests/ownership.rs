//! Who may write what, and what goes with a resource.

use super::tenants::tenant;
use super::*;
use crate::engine::model::marks;
use crate::engine::safety::deletion;
use crate::engine::safety::deletion::Fate;

fn owned_by(owner: &str, origin: &str) -> String {
    format!("attributes: {{k8s.bnerd.com/owner: {owner}, k8s.bnerd.com/origin: {origin}}}")
}

fn with_web(fields: &str) -> Live {
    shop(&format!("clients: [{{clientId: web, id: c1, {fields}}}]"))
}

#[test]
fn what_exists_is_a_conflict_until_it_is_adopted_and_a_living_owner_always_is() {
    let assess = |spec, fields: &str, lives| declaration(spec).assess(&with_web(fields), |_| lives, 0);
    let other = owned_by("team/web", "created");
    assert_refused(assess("", "", false), Cause::Conflict, "no resource made it");
    assert_refused(assess("", &other, false), Cause::Conflict, "belonged to team/web");
    assert_refused(assess("adopt: true", &other, true), Cause::Conflict, "belongs to team/web");
    assert!(assess("adopt: true", &other, false).is_ok() && assess("", &owned_by("shop/web", "created"), true).is_ok());
}

#[test]
fn the_id_in_the_status_outlasts_an_erased_owner() {
    let mut claim = declaration("").claim;
    assert!(!claim.owns(&shop("")));
    for (id, holds) in [("c1", true), ("c2", false)] {
        claim.known_id = Some(id.into());
        assert_eq!(claim.owns(&with_web("")), holds);
    }
}

#[test]
fn only_what_a_resource_made_itself_counts_as_created() {
    let origin = |live: Live| declaration("").claim.attributes(&live, &Inventory::default())[1].new.clone();
    assert_eq!([shop(""), with_web(&owned_by("shop/web", "created"))].map(origin), ["created"; 2]);
    let others = [owned_by("shop/web", "adopted"), owned_by("team/web", "created"), String::new()];
    assert_eq!(others.map(|fields| origin(with_web(&fields))), ["adopted"; 3]);
}

#[test]
fn an_inventory_counts_for_its_owner_and_within_its_own_object() {
    let entries = |owner| {
        let declared = r#"k8s.bnerd.com/declared: '[[[["client","web"]],{}],[[["role","admin"]],{}]]'"#;
        declaration("")
            .claim
            .inventory(&with_web(&format!("attributes: {{k8s.bnerd.com/owner: {owner}, {declared}}}")))
            .unwrap()
            .0
            .len()
    };
    assert_eq!(["shop/web", "team/web"].map(entries), [1, 0]);
}

#[test]
fn a_new_realm_is_made_bare_and_one_that_was_in_step_and_is_gone_is_drift() {
    let spec = yaml("{settings: {enabled: false}, roles: [{name: a}], driftPolicy: Report}");
    for was_in_step in [false, true] {
        let mut realm = Declaration::realm(&Key::new("shop", "shop"), &spec, Past { id: None, was_in_step }).unwrap();
        let changes = realm.assess(&Live::new("shop", Value::Null), |_| false, 0).unwrap().changes();
        let bare = "create realm adminEventsEnabled=true attributes.adminEventsExpiration=604800 enabled=false";
        assert!(changes.len() == 1 && lines(&changes)[0].ends_with(bare));
        assert_eq!((realm.only_reports(&changes[0]), declaration("").only_reports(&changes[0])), (was_in_step, false));
    }
}

#[test]
fn a_realm_that_the_operator_made_records_admin_events_again_once_the_spec_is_silent() {
    let changes = |origin| {
        let live = shop(&format!("adminEventsEnabled: {}, {}", origin == "created", owned_by("shop/shop", origin)));
        after(live, [realm("settings: {adminEventsEnabled: false}"), realm("")])
    };
    assert_eq!(["created", "adopted"].map(changes), [&["update realm adminEventsEnabled=true"][..], &[]]);
}

#[test]
fn only_an_edit_of_a_clients_own_fields_is_written_before_the_realm_is_read() {
    let ours = with_web(&owned_by("shop/web", "created"));
    let change = |mut declaration: Declaration, live| lines(declaration.own_fields_change(live).as_slice());
    assert_eq!(change(declaration("name: a, roles: [{name: r}]"), &ours), ["update client web name=a"]);
    assert_eq!(change(declaration("roles: [{name: r}]"), &ours), NONE);
    assert_eq!(change(declaration("name: a, authenticationFlowBindingOverrides: {browser: f}"), &ours), NONE);
    assert_eq!(change(declaration("publicClient: true"), &ours), NONE);
    assert_eq!(change(declaration("serviceAccountsEnabled: true, authorization: {}"), &ours), NONE);
    let (unmarked, theirs) = (with_web(""), with_web(&owned_by("team/web", "created")));
    assert_eq!(change(declaration("name: a, adopt: true"), &unmarked), NONE);
    assert_eq!(change(tenant("name: a", ""), &theirs), NONE);
}

#[test]
fn an_inventory_that_cannot_be_read_stops_all_writes() {
    let live = with_web("attributes: {k8s.bnerd.com/owner: shop/web, k8s.bnerd.com/declared: '[[[[\"later\"'}");
    assert_refused(declaration("name: a").assess(&live, |_| true, 0), Cause::InventoryUnreadable, "nothing is written");
}

#[test]
fn a_client_goes_with_its_resource_if_that_made_it_or_says_so() {
    for (spec, origin, goes) in [
        ("", "created", true),
        ("", "adopted", false),
        ("deletionPolicy: Retain", "created", false),
        ("deletionPolicy: Delete", "adopted", true),
    ] {
        assert_eq!(
            deletion::deletes_client(&client_spec(spec), &with_web(&owned_by("shop/web", origin)), &web()),
            goes
        );
    }
    let account = Address::top(Kind::Client, "account");
    assert!(!deletion::deletes_client(&client_spec("deletionPolicy: Delete"), &shop(""), &account));
}

#[test]
fn a_realm_goes_with_its_resource_if_nothing_would_be_lost_or_that_says_so() {
    let claim = Declaration::realm(&Key::new("shop", "shop"), &Default::default(), Past::default()).unwrap().claim;
    let declared_by = |key: &Key, _: &Address| match &*key.name {
        "web" => Some(client_spec("")),
        "kept" => Some(client_spec("deletionPolicy: Retain")),
        _ => None,
    };
    let part = |spec, live, has_users| match deletion::of_realm(&yaml(spec), &claim, &live, has_users, declared_by) {
        Fate::Spare(why) => why,
        other => format!("{other:?}"),
    };
    let made = |more: &str| shop(&format!("{}, {more}", owned_by("shop/shop", "created")));
    let with_client = |owner| {
        made(&format!("clients: [{{clientId: web, {}}}, {{clientId: admin-permissions}}]", owned_by(owner, "created")))
    };
    let directory = "components: {org.keycloak.storage.UserStorageProvider: [{name: d}]}";
    let mut master = made("");
    master.realm = "master".into();
    for (spec, live, has_users, outcome) in [
        ("{}", with_client("shop/web"), false, "Delete"),
        ("{}", with_client("shop/gone"), false, r#"no resource declares its client "web""#),
        ("{}", with_client("shop/kept"), false, "is to be retained"),
        ("{}", made(""), true, "it has users"),
        ("{}", made(directory), false, r#"it has the federation "d""#),
        ("{}", shop(&owned_by("shop/shop", "adopted")), false, "Leave"),
        ("deletionPolicy: Delete", made(""), true, "Delete"),
        ("deletionPolicy: Delete", shop(""), false, "Leave"),
        ("deletionPolicy: Delete", master, false, "never deleted"),
    ] {
        let said = part(spec, live, has_users);
        assert!(said.contains(outcome), "{said} is not {outcome}");
    }
}

#[test]
fn an_owner_that_a_stranger_could_have_planted_counts_only_with_its_seal() {
    let with = |hosts: &str, seal: &str| {
        let policy = format!("{{name: Trusted Hosts, subType: anonymous, config: {{trusted-hosts: [{hosts}]}}}}");
        let components = format!(
            "components: {{org.keycloak.services.clientregistration.policy.ClientRegistrationPolicy: [{policy}]}}"
        );
        shop(&format!(
            "defaultRole: {{id: key}}, {components}, clients: [{{clientId: web, attributes: {{k8s.bnerd.com/owner: shop/web, k8s.bnerd.com/seal: '{seal}'}}}}]"
        ))
    };
    let claim = declaration("").claim;
    let seal = marks::seal(&with("", ""), &web(), &claim.key).unwrap();
    assert_eq!(
        [with("", ""), with("tools", ""), with("tools", "guess"), with("tools", &seal)].map(|live| claim.owns(&live)),
        [true, false, false, true]
    );
}
