//! How the spec of an instance or of the version map differs from the one in the cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::report::Line;
use crate::api::instance::InstanceSpec;
use crate::engine::kinds::flow::looks_secret;
use crate::engine::model::change::Edit;
use crate::engine::model::json::text;

/// `None` if the two are the same.
pub fn difference(old: &impl Serialize, new: &impl Serialize) -> Option<Line> {
    let [old, new] = [json!(old), json!(new)].map(|spec| BTreeMap::from_iter(leaves("", &spec)));
    let edit = |field: &String| {
        let [old, new] = [&old, &new].map(|fields| fields.get(field).cloned().unwrap_or_default());
        let may_hold_secret = looks_secret(field.trim_end_matches(".value"))
            || [&old, &new].iter().any(|value| text(value).to_lowercase().contains("password="));
        (old != new).then(|| Edit { old, secret: may_hold_secret, ..Edit::set(field, new) })
    };
    let edits: Vec<_> = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().filter_map(edit).collect();
    (!edits.is_empty()).then(|| Line::of_spec(&edits))
}

/// The items of a list go by their names, if they have any.
fn leaves(path: &str, value: &Value) -> Vec<(String, Value)> {
    let below = |(name, inner): (&str, &Value)| leaves(format!("{path}.{name}").trim_start_matches('.'), inner);
    match value {
        Value::Object(map) if !map.is_empty() => map.iter().flat_map(|(name, inner)| below((name, inner))).collect(),
        Value::Array(items) if !items.is_empty() && items.iter().all(|item| item["name"].is_string()) => {
            items.iter().flat_map(|item| below((text(&item["name"]), item))).collect()
        }
        _ => vec![(path.to_owned(), value.clone())],
    }
}

pub fn other_database(old: &InstanceSpec, new: &InstanceSpec) -> Option<String> {
    let [old, new] = [old, new].map(|spec| json!(spec.database));
    let fields = ["vendor", "host", "port", "name", "schema", "url", "urlSecretRef"];
    let field = fields.into_iter().find(|field| old[field] != new[field])?;
    Some(format!(
        "With another database.{field}, this is another database, unless the new address leads to the same data. \
         Nothing is copied: if it is empty, Keycloak starts with no users."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_field_is_named_and_a_password_is_not_shown() {
        let spec = |name: &str| -> InstanceSpec {
            let env = json!([{"name": "MAIL_PASSWORD", "value": format!("hidden-{name}")}]);
            serde_json::from_value(json!({"database": {"host": "pg", "name": name}, "env": env})).unwrap()
        };
        let line = json!(difference(&spec("sso"), &spec("sso2")));
        assert_eq!(line["fields"][0], json!({"field": "database.name", "old": "sso", "new": "sso2"}));
        assert!(line["fields"][1]["field"] == "env.MAIL_PASSWORD.value" && !line.to_string().contains("hidden"));
        assert!(other_database(&spec("sso"), &spec("sso2")).unwrap().contains("database.name"));
        assert!(difference(&spec("a"), &spec("a")).is_none() && other_database(&spec("a"), &spec("a")).is_none());
    }
}
