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

fn type_of(schema: &Value) -> String {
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

fn rows(path: &str, schema: &Value) -> String {
    if schema["items"].is_object() {
        return rows(&format!("{path}[]"), &schema["items"]);
    } else if schema["additionalProperties"].is_object() {
        return rows(&format!("{path}.*"), &schema["additionalProperties"]);
    }
    let row = |(name, field): (&String, &Value)| {
        let path = format!("{path}.{name}");
        let about =
            field["description"].as_str().unwrap_or_else(|| panic!("{path} has no description")).replace('\n', " ");
        let required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let is_foreign =
            (OF_KUBERNETES.contains(&name.as_str()) && path != "spec.versions") || path == "spec.resources";
        let inner = if is_foreign { String::new() } else { rows(&path, field) };
        format!(
            "| `{path}` | {}{} | {} |\n{inner}",
            type_of(field),
            if required { ", required" } else { "" },
            about.replace('|', "\\|")
        )
    };
    schema["properties"].as_object().into_iter().flatten().map(row).collect()
}

#[test]
fn the_reference_is_current_and_describes_every_field() {
    let mut page = "# Reference\n\nGenerated from the CRDs; `kubectl explain` shows the same.\n".to_owned();
    for definition in keycloak_operator::api::definitions() {
        let schema = &json!(definition.spec.versions[0].schema)["openAPIV3Schema"];
        let fields = ["spec", "status"].map(|part| rows(part, &schema["properties"][part])).concat();
        let (kind, about) = (definition.spec.names.kind, schema["description"].as_str().unwrap());
        page += &format!("\n## {kind}\n\n{about}\n\n| Field | Type | Meaning |\n|---|---|---|\n{fields}");
    }
    assert_current("docs/reference.md", &page);
}
