//! KeycloakVersionMap.

use std::collections::BTreeMap;

use kube::core::{Message, Rule};
use kube::{CustomResource, KubeSchema};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::scalar::Scalar;
use super::{is_default, rule};

/// The only map that instances read.
pub const DEFAULT_MAP: &str = "default";

/// Which image each version and alias means.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, KubeSchema)]
#[kube(group = "k8s.bnerd.com", version = "v1alpha1", kind = "KeycloakVersionMap")]
#[kube(shortname = "kcvm", category = "keycloak")]
#[kube(doc = "Which image each Keycloak version and alias means. Instances read the map named `default`.")]
#[kube(printcolumn(name = "Stable", type_ = "string", json_path = ".spec.aliases.stable"))]
#[kube(printcolumn(name = "Latest", type_ = "string", json_path = ".spec.aliases.latest"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[x_kube(validation = aliases_are_known())]
#[serde(rename_all = "camelCase")]
pub struct VersionMapSpec {
    /// The image of each version, such as `"26.6.4"`. At most 256.
    #[schemars(extend("maxProperties" = 256))]
    pub versions: BTreeMap<String, VersionEntry>,
    /// Other names for the keys of `versions`, such as `stable`. At most 256.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(schema_with = "aliases")]
    pub aliases: BTreeMap<String, Scalar>,
    /// The minor versions that get no more fixes, such as `"26.5": true`. At most 256.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("maxProperties" = 256))]
    #[x_kube(validation = rule("self.all(minor, minor.matches('^[0-9]+[.][0-9]+$'))", "name a minor version, such as \"26.5\""))]
    pub out_of_support: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct VersionEntry {
    /// The container image.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: String,
    /// The image is already built, so its pods skip `kc.sh build`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optimized: bool,
    /// Never roll across this version: stop every pod first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recreate: bool,
}

fn aliases(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "maxProperties": 256, "additionalProperties": {"type": "string", "maxLength": 64}})
}

fn aliases_are_known() -> Rule {
    let message = "'an alias must point at one of the versions %s'.format([self.versions.map(v, v)])";
    Rule {
        message: Some(Message::Expression(message.to_owned())),
        ..Rule::new("!has(self.aliases) || self.aliases.all(a, self.aliases[a] in self.versions)")
    }
}

impl From<VersionMapSpec> for states::VersionMap {
    fn from(spec: VersionMapSpec) -> Self {
        let entry = |VersionEntry { image, optimized, recreate }| states::MapEntry { image, optimized, recreate };
        Self {
            versions: spec.versions.into_iter().map(|(key, value)| (key, entry(value))).collect(),
            aliases: spec.aliases.into_iter().map(|(alias, key)| (alias, key.0)).collect(),
            out_of_support: spec
                .out_of_support
                .into_iter()
                .filter_map(|(minor, is_out)| is_out.then_some(minor))
                .collect(),
        }
    }
}
