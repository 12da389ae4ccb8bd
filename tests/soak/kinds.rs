//! For each kind that has a descriptor, each field is set, changed, emptied and removed, and the object is renamed.
//! Keycloak's own export has to agree each time.

use keycloak_operator::Kind;
use strum::IntoEnumIterator;

use crate::support::*;

struct Trial {
    shop: Shop,
    base: Value,
    start: Value,
    failures: Vec<String>,
}

impl Trial {
    fn new(name: &str) -> Self {
        let (shop, base) = (Shop::new(name), yaml(include_str!("../data/kinds.yaml")));
        let mut trial = Self { shop, base, start: Value::Null, failures: Vec::new() };
        assert_eq!(trial.apply(&trial.base), None);
        trial.start = trial.look();
        trial
    }

    /// What a resource says, if one is not Ready.
    fn apply(&self, specs: &Value) -> Option<String> {
        let [realm, client] = ["realmSpec", "clientSpec"].map(|spec| specs[spec].to_string());
        self.shop.apply(list_of([self.shop.realm_manifest(&realm), client_manifest("web", &client)]));
        let said = [("kcr", SHOP), ("kcc", "web")].map(|(kind, name)| self.shop.until_says(kind, name, &["/"]).says());
        said.into_iter().find(|said| !said.starts_with("Ready/"))
    }

    fn look(&self) -> Value {
        without_blanks(comparable(&self.shop.console.everything()))
    }

    /// The base, with `value` merged into the field. Null is for none.
    fn with(&self, at: &str, field: &str, value: &Value) -> Value {
        let mut specs = self.base.clone();
        let object = specs.pointer_mut(at).unwrap();
        *object = merged(object.take(), &json!({field: value}).to_string());
        specs
    }

    /// `shown` must be among what has changed in Keycloak. With none, Keycloak must be as at the start.
    fn step(&mut self, what: &str, specs: &Value, shown: Option<&[String]>) {
        let before = if shown.is_some() { self.look() } else { self.start.clone() };
        let said = self.apply(specs);
        let mut changes = differences("", &before, &self.look());
        changes.retain(|change| {
            shown.is_some() || ![": null and false", ": false and null"].iter().any(|end| change.ends_with(end))
        });
        let agrees = match shown {
            Some(leaves) => !changes.is_empty() && leaves.iter().all(|leaf| changes.concat().contains(leaf)),
            None => changes.is_empty(),
        };
        if said.is_some() || !agrees {
            self.failures.push(format!("{what}: {said:?} {:.500}", changes.join("; ")));
            // One fault is told once.
            self.start = if shown.is_none() { self.look() } else { self.start.take() };
        }
    }

    fn try_field(&mut self, at: &str, field: &str, values: &[Value], can_be_empty: bool) {
        let what = |step: &str| format!("{at}/{field} {step}");
        for (value, earlier) in values.iter().zip([&Value::Null].into_iter().chain(values)) {
            // A flow is bound by its id, as a group is in a permission. A `false` shows as nothing.
            let is_shown = |leaf: &String| {
                !field.ends_with("Overrides")
                    && field != "resources"
                    && !value.is_boolean()
                    && !leaves(earlier).contains(leaf)
            };
            let shown: Vec<_> = leaves(value).into_iter().filter(is_shown).collect();
            self.step(&what(&format!("= {value}")), &self.with(at, field, value), Some(&shown));
        }
        let empty = [json!(""), json!([]), json!({})]
            .into_iter()
            .find(|it| std::mem::discriminant(it) == std::mem::discriminant(&values[0]));
        if let Some(empty) = empty.filter(|_| can_be_empty) {
            let said = self.apply(&self.with(at, field, &empty));
            let changes = differences("", &self.start, &self.look()).concat();
            let is_left = values.iter().flat_map(leaves).any(|leaf| {
                leaf.len() > 4
                    && changes.contains(&leaf)
                    && !self.start.to_string().contains(&format!("\"{field}\":\"{leaf}"))
            });
            self.failures
                .extend((said.is_some() || is_left).then(|| format!("{}: {said:?} {changes:.500}", what("emptied"))));
            self.apply(&self.with(at, field, &values[0]));
        }
        self.step(&what("removed"), &self.base.clone(), None);
    }

    fn try_rename(&mut self, at: &str, key: &str, is_refused: bool) {
        let name = self.base.pointer(at).unwrap()[key].clone();
        let named = |new: &Value, old: &Value| {
            let mut specs = self.with(at, key, new);
            specs.pointer_mut(at).unwrap()["renamedFrom"] = old.clone();
            specs
        };
        let ids = || {
            let all = self.shop.console.everything().to_string();
            all.split("\"id\":\"")
                .skip(1)
                .filter_map(|rest| rest.split('"').next().map(str::to_owned))
                .collect::<std::collections::BTreeSet<_>>()
        };
        let (before, said) = (ids(), self.apply(&named(&json!("renamed"), &name)));
        let is_renamed = self.look().to_string().contains("renamed");
        let as_expected =
            if is_refused { said.as_ref().is_some_and(|said| said.contains("InvalidSpec")) } else { said.is_none() };
        let failure =
            (!as_expected || is_renamed == is_refused || ids() != before).then(|| format!("{at} renamed: {said:?}"));
        let back = named(&name, &json!("renamed"));
        self.failures.extend(failure);
        self.step(&format!("{at} renamed back"), &back, None);
    }
}

fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(map) => map.values().flat_map(leaves).collect(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// The schema of the object at this place in `kinds.yaml`.
fn schema(at: &str) -> Value {
    let mut steps = at.split('/').skip(1);
    let plural = if steps.next() == Some("realmSpec") { "keycloakrealms" } else { "keycloakclients" };
    let crd = api_get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.k8s.bnerd.com"));
    let spec = crd.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec").unwrap();
    steps
        .fold(
            spec,
            |schema, step| if step.parse::<u8>().is_ok() { &schema["items"] } else { &schema["properties"][step] },
        )
        .clone()
}

#[test]
fn each_field_of_each_kind() {
    let mut trial = Trial::new("kinds");
    let only = std::env::var("KINDS").ok();
    for kind in Kind::iter()
        .filter(|kind| !kind.is_link() && only.as_ref().is_none_or(|only| words(only).contains(&&*kind.to_string())))
    {
        let case = trial.base["kinds"][kind.to_string()].clone();
        let at = case["at"].as_str().unwrap_or_else(|| panic!("tests/data/kinds.yaml has no {kind}"));
        let schema = schema(at);
        let holds_objects = |field: &str| kind.parts().iter().any(|(part, inner)| *part == field && !inner.is_link());
        for field in schema["properties"].as_object().or(case["values"].as_object()).unwrap().keys() {
            let (of_field, listed) = (&schema["properties"][field], case["values"][field].items());
            let values = match of_field["type"].text() {
                _ if kind.key() == Some(field)
                    || holds_objects(field)
                    || names(&case["skip"]).contains(&field.as_str()) =>
                {
                    continue;
                }
                _ if field == "renamedFrom" => {
                    trial.try_rename(at, kind.key().unwrap(), of_field["description"].text().starts_with("Refused"));
                    continue;
                }
                _ if !listed.is_empty() => listed.to_vec(),
                "boolean" => {
                    let is_on = ["enabled", "standardFlowEnabled", "fullScopeAllowed", "allowRemoteResourceManagement"]
                        .contains(&field.as_str());
                    vec![json!(!is_on), json!(is_on)]
                }
                "string" => vec![json!("first"), json!("second")],
                "object" => vec![json!({"one": "first"}), json!({"one": "second", "two": "third"})],
                _ => panic!("tests/data/kinds.yaml has no values for {field} of {kind}"),
            };
            let is_choice =
                of_field["enum"].is_array() || ["providerId", "clientAuthenticatorType"].contains(&field.as_str());
            let is_needed = names(&schema["required"]).contains(&field.as_str())
                || kind == Kind::UserProfile
                || of_field["minItems"] == 1;
            trial.try_field(at, field, &values, !is_choice && !is_needed);
        }
    }
    assert!(trial.failures.is_empty(), "{}", trial.failures.join("\n"));
}

#[test]
fn each_flag_and_number_of_a_realm() {
    let mut trial = Trial::new("settings");
    for (setting, usual) in trial.shop.console.get("").as_object().unwrap() {
        let value = match usual {
            // These need another setting or a feature, or add objects that stay.
            _ if [
                "duplicateEmailsAllowed",
                "adminPermissionsEnabled",
                "verifiableCredentialsEnabled",
                "scimApiEnabled",
            ]
            .contains(&setting.as_str()) =>
            {
                continue;
            }
            _ if !trial.base["realmSpec"]["settings"][setting].is_null() => continue,
            Value::Bool(flag) => json!(!flag),
            Value::Number(number) => json!(number.as_i64().unwrap() + 2),
            _ => continue,
        };
        trial.try_field("/realmSpec/settings", setting, &[value], false);
    }
    for (setting, values) in trial.base["settings"].clone().as_object().unwrap() {
        trial.try_field("/realmSpec/settings", setting, values.items(), false);
    }
    assert!(trial.failures.is_empty(), "{}", trial.failures.join("\n"));
}
