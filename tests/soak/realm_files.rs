//! A realm file that Keycloak imports itself, and the same file through `export` and the operator, agree in all that
//! `export` does not name in a note. `REALM_FILES` names another folder of files.

use std::collections::BTreeMap;

use crate::support::*;

/// Each value by its path, in which an item of a list has its name in quotes.
fn by_path(path: String, value: &Value, all: &mut BTreeMap<String, Value>) {
    let name = |item: &Value| {
        let key = ["serviceAccountClientId", "clientId", "username", "alias", "name", "client", "clientScope"]
            .into_iter()
            .find(|key| item[key].is_string())?;
        Some(format!("{}{}{}", item["identityProviderAlias"].text(), item["subType"].text(), item[key]))
    };
    match value {
        // A policy has its lists as text, in no fixed order.
        Value::String(list) if let Ok(list @ Value::Array(_)) = serde_json::from_str(list) => {
            by_path(path, &comparable(&list), all)
        }
        Value::Object(map) => map.iter().for_each(|(field, inner)| by_path(format!("{path} {field}"), inner, all)),
        Value::Array(items) if items.iter().all(|item| name(item).is_some()) => {
            items.iter().for_each(|item| by_path(format!("{path} {}", name(item).unwrap()), item, all));
        }
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().for_each(|item| drop(all.insert(format!("{path} {item}"), json!(true))));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| by_path(format!("{path} {index}"), item, all))
        }
        _ if [json!(false), json!(""), json!(0), Value::Null].contains(value) => {}
        _ => drop(all.insert(path, value.clone())),
    }
}

/// Flows as trees: their priorities only give an order, and a config's alias is only a handle.
fn with_flows_nested(mut realm: Value) -> Value {
    fn nest(realm: &Value, flow: &Value) -> Value {
        let step = |step: &Value| {
            let inner = realm["authenticationFlows"].with("alias", step["flowAlias"].text());
            let config = &realm["authenticatorConfig"].with("alias", step["authenticatorConfig"].text())["config"];
            let inner = if inner.is_null() { Value::Null } else { nest(realm, inner) };
            json!({"authenticator": step["authenticator"], "requirement": step["requirement"], "config": config, "flow": inner})
        };
        let steps: serde_json::Map<_, _> = flow["authenticationExecutions"]
            .items()
            .iter()
            .zip(1..)
            .map(|(it, n): (_, u32)| (n.to_string(), step(it)))
            .collect();
        json!({"alias": flow["alias"], "description": flow["description"], "providerId": flow["providerId"], "steps": steps})
    }
    let top = realm["authenticationFlows"].items().iter().filter(|flow| flow["topLevel"] == true);
    realm["authenticationFlows"] = top.map(|flow| nest(&realm, flow)).collect();
    merged(realm, "authenticatorConfig: null")
}

fn contents(realm: Value) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    by_path(String::new(), &comparable(&with_flows_nested(realm)), &mut all);
    // Keycloak shows some settings as attributes too, once a realm has been updated.
    all.retain(|path, value| !(path.starts_with(" attributes") && ["0", "false"].contains(&value.text())));
    all
}

fn quoted(note: &str) -> impl Iterator<Item = &str> {
    note.split('"').skip(1).step_by(2)
}

/// Whether the note is about the object and the field at `path`.
fn names_it(note: &str, path: &str) -> bool {
    let objects: Vec<_> = quoted(note).collect();
    let about = note.rsplit('"').next().unwrap();
    let field = about.rsplit_once(": ").map(|(_, rest)| words(rest)[0].trim_start_matches("spec."));
    let has_field = |field: &str| path.replace('.', " ").contains(&field.replace('.', " "));
    (!objects.is_empty() || field.is_some())
        && objects.iter().all(|name| path.contains(name))
        && field.is_none_or(has_field)
}

#[test]
fn a_file_gives_the_same_realm_through_the_operator_and_can_then_be_edited() {
    let folder = std::env::var("REALM_FILES").unwrap_or("tests/data/realms".into());
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let (shop, mut unexplained) = (Shop::new("files"), Vec::new());
    for file in &files {
        let text = std::fs::read_to_string(file).unwrap();
        let realm: Value = serde_json::from_str(&text).unwrap();
        let console = SHARED.1.within(realm["realm"].text());
        if !console.get("").is_null() {
            console.delete("");
        }
        SHARED.1.post("", json!({"realm": realm["realm"], "enabled": true}));
        let (fresh, written) = (contents(console.everything()), contents(realm.clone()));
        console.delete("");
        SHARED.1.post("", realm);
        let imported = contents(console.everything());
        console.delete("");

        let Ran { code, out, err } = command("export --file -", &[], &text);
        assert_eq!(code, 0, "{err}");
        let mut manifests: Vec<Value> = serde_saphyr::from_multiple(&out).unwrap();
        let server = json!({"spec": {"instanceRef": null, "external": shop.realm_manifest("{}")["spec"]["external"]}});
        manifests[0] = merged(manifests[0].take(), &server.to_string());
        let apply = |manifests: &[Value]| {
            for line in err.lines().filter_map(|line| line.split_once(" needs the key ")) {
                let [key, .., name] = words(line.1)[..] else { unreachable!() };
                let patch = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {key: "Some-s3cret"}});
                shop.try_kubectl(&["apply", "--server-side", "--field-manager", key, "-f", "-"], &patch.to_string())
                    .unwrap();
            }
            shop.try_kubectl(&words("apply --server-side -f -"), &list_of(manifests.to_vec()).to_string()).unwrap();
            let said =
                || Vec::from_iter(["kcr", "kcc"].iter().flat_map(|kind| shop.list(kind, "")).map(|it| it.says()));
            until(&format!("{file:?} is applied"), || {
                said()
                    .iter()
                    .all(|said| !said.is_empty() && !said.contains("WaitingFor") && !said.contains("timed out"))
            });
            Vec::from_iter(
                said().into_iter().filter(|said| !said.starts_with("Ready/")).map(|said| format!("{file:?}: {said}")),
            )
        };
        unexplained.extend(apply(&manifests));
        let declared = contents(console.everything());
        let paths: std::collections::BTreeSet<_> = imported.keys().chain(declared.keys()).collect();
        let differing: Vec<_> = paths.iter().filter(|path| imported.get(**path) != declared.get(**path)).collect();
        let is_named = |path: &str| {
            let (imported, declared) = (imported.get(path), declared.get(path));
            let is_as_new = declared == fresh.get(path) && (imported.is_none() || imported != written.get(path));
            let object = path.split_inclusive('"').take(2).collect::<String>();
            let is_keycloaks_own = fresh.keys().any(|own| own.starts_with(&object));
            let is_of_user = path.starts_with(" users") && imported.is_none();
            let has_role = |role: &str| path.contains(&format!("{role:?}"));
            err.lines().any(|note| match note {
                _ if note.contains("run its migrations") => {
                    declared == written.get(path) && imported != written.get(path)
                }
                _ if note.contains("defaults of a new one") => {
                    let is_default = [
                        " attributes ",
                        "LDAPStorageMapper",
                        "service_account",
                        "\"basic\"",
                        "uma_protection",
                        "frontchannelLogout",
                    ];
                    imported.is_none()
                        && is_default.iter().any(|part| path.contains(part))
                        && quoted(note).all(|name| path.contains(name))
                }
                _ if note.contains("as in a new realm") => is_keycloaks_own && is_as_new,
                _ if note.contains("default roles and groups") => {
                    is_of_user && (path.contains("default-roles") || path.contains(" groups "))
                }
                _ if note.contains("holds the default roles") => {
                    path.contains("defaultRole") || quoted(note).any(has_role)
                }
                _ => names_it(note, path),
            })
        };
        let unnamed: Vec<_> = differing.iter().filter(|path| !is_named(path)).collect();
        println!(
            "{file:?}: {} values, {} differ, {} of them without a note; {} notes",
            paths.len(),
            differing.len(),
            unnamed.len(),
            err.lines().count()
        );
        let show = |value: Option<&Value>| value.map_or("none".into(), Value::to_string);
        unexplained.extend(unnamed.iter().map(|path| {
            format!(
                "{file:?}:{path}: {:.80} imported, {:.80} declared",
                show(imported.get(***path)),
                show(declared.get(***path))
            )
        }));

        // A role gets a new name wherever the manifests name it.
        let role = manifests[0]["spec"]["roles"]
            .items()
            .iter()
            .map(|role| role["name"].clone())
            .find(|name| name != "offline_access" && name != "uma_authorization");
        if let Some(role) = role {
            let id = |name: &str| console.get("/roles").with("name", name)["id"].clone();
            let before = id(role.text());
            manifests.iter_mut().for_each(|manifest| rename_role(&mut manifest["spec"], &role));
            let declared =
                manifests[0]["spec"]["roles"].as_array_mut().unwrap().iter_mut().find(|it| it["name"] == role).unwrap();
            (declared["name"], declared["renamedFrom"]) = (json!("renamed"), role.clone());
            unexplained.extend(apply(&manifests));
            unexplained.extend(
                (before.is_null() || id("renamed") != before)
                    .then(|| format!("{file:?}: {role} was not renamed in place")),
            );
        }
        shop.kubectl("delete kcc,kcr --all --timeout=2m");
        if !console.get("").is_null() {
            console.delete("");
        }
    }
    assert!(!files.is_empty() && unexplained.is_empty(), "{}", unexplained.join("\n"));
}

/// In each set of roles, and in each policy.
fn rename_role(value: &mut Value, old: &Value) {
    for (field, inner) in value.as_object_mut().into_iter().flatten() {
        for item in inner.as_array_mut().into_iter().flatten() {
            if field == "realm" && item == old {
                *item = json!("renamed");
            } else if field == "roles" && item["id"] == *old {
                item["id"] = json!("renamed");
            }
            rename_role(item, old);
        }
        rename_role(inner, old);
    }
}
