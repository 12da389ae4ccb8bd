//! Files that are generated from the code. `UPDATE=1 cargo test` rewrites them.

use std::path::Path;
use std::{env, fs};

use kube::ResourceExt;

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
