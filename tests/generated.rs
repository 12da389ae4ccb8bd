//! Files that are generated from the code. `UPDATE=1 cargo test` rewrites them.

use std::path::Path;
use std::{env, fs};

use kube::ResourceExt;
use serde_json::{Value, json};

fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if env::var_os("UPDATE").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(fs::read_to_string(path).is_ok_and(|found| found == expected), "{file} is stale: run UPDATE=1 cargo test");
}

#[test]
fn the_crds_are_current() {
    for definition in keycloak_operator::api::definitions() {
        let yaml = serde_saphyr::to_string(&definition).unwrap();
        assert_current(
            &format!("crds/{}.yaml", definition.spec.names.plural),
            &format!("# Generated from src/api.\n{yaml}"),
        );
    }
}

#[test]
fn each_crd_fits_the_annotation_of_a_client_side_apply_twice_over() {
    for definition in keycloak_operator::api::definitions() {
        let bytes = serde_json::to_vec(&definition).unwrap().len();
        assert!(bytes < 262_144 / 2, "{} has {bytes} bytes", definition.name_any());
    }
}

/// Fields whose insides Kubernetes documents.
const OF_KUBERNETES: [&str; 6] =
    ["affinity", "tolerations", "env", "topologySpreadConstraints", "conditions", "versions"];

/// A plain reference to another object is shown by its shape, which saves a row for each of its fields.
fn shape_of_reference(schema: &Value) -> Option<&'static str> {
    let fields = Vec::from_iter(schema["properties"].as_object()?.keys().map(String::as_str));
    let are_all_required = schema["required"].as_array()?.len() == fields.len();
    match fields[..] {
        ["name"] if are_all_required => Some("`{name}`"),
        ["key", "name"] if are_all_required => Some("`{name, key}`"),
        _ => None,
    }
}

fn type_of(schema: &Value) -> String {
    if let Some(shape) = shape_of_reference(schema) {
        return shape.to_owned();
    }
    let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let choices: Vec<_> = choices.map(|choice| format!("`{choice}`")).collect();
    match schema["type"].as_str() {
        _ if !choices.is_empty() => choices.join(", "),
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        other => other.unwrap_or("value").to_owned(),
    }
}

/// The schema that has the fields of this one, and how a path leads there.
fn with_fields(path: String, schema: &Value) -> (String, &Value) {
    if schema["items"].is_object() {
        with_fields(format!("{path}[]"), &schema["items"])
    } else if schema["additionalProperties"].is_object() {
        with_fields(format!("{path}.*"), &schema["additionalProperties"])
    } else {
        (path, schema)
    }
}

/// Lists the fields of each type once. Where the type comes again, its row names the first place.
#[derive(Default)]
struct Reference {
    kind: String,
    /// The fields of each type, with the kind and the path where they are listed.
    listed: Vec<(Value, String, String)>,
}

impl Reference {
    fn rows(&mut self, path: &str, schema: &Value) -> String {
        let mut rows = String::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            let about = field["description"].as_str().unwrap_or_else(|| panic!("{path} has no description"));
            let about = about.replace('\n', " ").replace('|', "\\|");
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let required = if is_required { ", required" } else { "" };
            let is_foreign =
                (OF_KUBERNETES.contains(&name.as_str()) && path != "spec.versions") || path == "spec.resources";
            let (like, inner) = if is_foreign { Default::default() } else { self.fields_of(&path, field) };
            rows += &format!("| `{path}` | {}{like}{required} | {about} |\n{inner}", type_of(field));
        }
        rows
    }

    /// Returns either the words that name an earlier place, or the rows.
    fn fields_of(&mut self, path: &str, field: &Value) -> (String, String) {
        let (path, schema) = with_fields(path.to_owned(), field);
        if !schema["properties"].is_object() || shape_of_reference(schema).is_some() {
            return Default::default();
        }
        let fields = json!([schema["properties"], schema["required"]]);
        match self.listed.iter().find(|(listed, ..)| *listed == fields) {
            Some((_, kind, first)) if *kind == self.kind => (format!(" like `{first}`"), String::new()),
            Some((_, kind, first)) => (format!(" like {kind}'s `{first}`"), String::new()),
            None => {
                self.listed.push((fields, self.kind.clone(), path.clone()));
                (String::new(), self.rows(&path, schema))
            }
        }
    }
}

#[test]
fn the_reference_is_current_and_describes_every_field() {
    let mut page = "# Reference\n\nGenerated from the CRDs. An object that is *like* another has the same fields; \
        `kubectl explain` lists them in each place. `{name}` refers to an object in the same namespace, and \
        `{name, key}` to one value in a Secret there.\n"
        .to_owned();
    let mut reference = Reference::default();
    for definition in keycloak_operator::api::definitions() {
        let schema = &json!(definition.spec.versions[0].schema)["openAPIV3Schema"];
        reference.kind.clone_from(&definition.spec.names.kind);
        let fields = ["spec", "status"].map(|part| reference.rows(part, &schema["properties"][part])).concat();
        let (kind, about) = (definition.spec.names.kind, schema["description"].as_str().unwrap());
        page += &format!("\n## {kind}\n\n{about}\n\n| Field | Type | Meaning |\n|---|---|---|\n{fields}");
    }
    assert_current("docs/reference.md", &page);
}
