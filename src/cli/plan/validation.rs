//! Checks a manifest against the CRD's schema and CEL rules. A dry run on the server would need the right to write.

use boon::{Compiler, Draft, SchemaIndex, Schemas};
use kube::CustomResourceExt;
use kube::core::cel::{CompiledSchema, Validator, compile_schema};
use serde_json::{Value, json};

pub struct Validation {
    schemas: Schemas,
    schema: SchemaIndex,
    validator: Validator,
    rules: CompiledSchema,
}

impl Validation {
    pub fn of<K: CustomResourceExt>() -> Self {
        let mut document = json!(K::crd())["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
        let rules = compile_schema(&document);
        let name =
            json!({"maxLength": 253, "pattern": r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"});
        document["properties"]["metadata"] = json!({"properties": {"name": name}});
        document["properties"]["status"] = json!({});
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.set_default_draft(Draft::V4);
        compiler.add_resource("urn:crd", document).expect("that is a URI");
        let schema = compiler.compile("urn:crd", &mut schemas).expect("a CRD's schema is a JSON Schema");
        Self { schemas, schema, validator: Validator::new(), rules }
    }

    /// `stored` is the resource that the manifest would replace.
    pub fn refusals(&self, manifest: &Value, stored: Option<&Value>) -> Vec<String> {
        let found = match self.schemas.validate(manifest, self.schema) {
            Err(error) => error.causes.iter().map(first_cause).collect(),
            Ok(()) => {
                let errors = self.validator.validate_compiled(&self.rules, manifest, stored).err();
                Vec::from_iter(
                    errors.into_iter().flat_map(|errors| errors.into_vec()).map(|it| (it.field_path, it.message)),
                )
            }
        };
        let say = |(field, why): (String, String)| {
            let separator = if field.is_empty() { "" } else { ": " };
            format!("The API server would refuse it. {field}{separator}{why}.")
        };
        found.into_iter().map(say).collect()
    }
}

fn first_cause(error: &boon::ValidationError) -> (String, String) {
    match error.causes.first() {
        Some(cause) => first_cause(cause),
        None => (error.instance_location.to_string().trim_start_matches('/').replace('/', "."), error.kind.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::client::KeycloakClient;
    use crate::api::instance::KeycloakInstance;
    use crate::api::realm::KeycloakRealm;
    use crate::api::version_map::KeycloakVersionMap;

    fn manifest(spec: &str) -> Value {
        serde_saphyr::from_str(&format!("{{metadata: {{name: a}}, spec: {{{spec}}}}}")).unwrap()
    }

    #[test]
    fn no_example_is_refused() {
        let mut count = 0;
        for document in crate::cli::files::read("examples".as_ref(), crate::cli::files::Content::Manifests).unwrap() {
            let validation = match document.value["kind"].as_str().filter(|_| !document.file.contains("promotion")) {
                Some("KeycloakInstance") => Validation::of::<KeycloakInstance>(),
                Some("KeycloakRealm") => Validation::of::<KeycloakRealm>(),
                Some("KeycloakClient") => Validation::of::<KeycloakClient>(),
                Some("KeycloakVersionMap") => Validation::of::<KeycloakVersionMap>(),
                _ => continue,
            };
            assert_eq!(validation.refusals(&document.value, Some(&document.value)), [""; 0], "{}", document.file);
            count += 1;
        }
        assert!(count > 5);
    }

    #[test]
    fn limits_rules_and_fields_that_cannot_change_are_all_checked() {
        let (clients, mut stored) = (Validation::of::<KeycloakClient>(), manifest("realmRef: {name: shop}"));
        assert_eq!(clients.refusals(&manifest("realmRef: {name: other}"), Some(&stored)), [""; 0]);
        stored["status"] = json!({"id": "1"});
        for (spec, part) in [
            ("realmRef: {name: Shop}", "spec.realmRef.name: "),
            ("realmRef: {name: other}", "realmRef cannot change"),
            ("realmRef: {name: shop}, serviceAccountRoles: {}", "need serviceAccountsEnabled"),
            ("realmRef: {name: shop}, samlMetadata: '<a entityID=\"b\"/>'", "the entityID"),
        ] {
            let refusals = clients.refusals(&manifest(spec), Some(&stored));
            assert!(refusals.len() == 1 && refusals[0].contains(part), "{spec}: {refusals:?}");
        }
        assert_eq!(
            clients.refusals(
                &manifest(&format!("realmRef: {{name: shop}}, clientId: {}", stored["metadata"]["name"])),
                Some(&stored)
            ),
            [""; 0]
        );
        let instances = Validation::of::<KeycloakInstance>();
        for (spec, part) in
            [("version: 26.7", "in quotes"), ("version: v26", "leading v"), ("version: 26, replicas: 2", "one replica")]
        {
            let refusals = instances.refusals(&manifest(spec), None);
            assert!(refusals.len() == 1 && refusals[0].contains(part), "{spec}: {refusals:?}");
        }
    }
}
