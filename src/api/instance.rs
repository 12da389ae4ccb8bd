//! KeycloakInstance.
//!
//! A field that is not set must serialize to nothing. The digest of the spec decides when a version
//! is resolved again, so a new field must not change it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, EnvVar, ResourceRequirements, Toleration, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::backup::{BackupSettings, KnownBackup};
use super::integration::{HttpRoute, Ingress, Provider, ServiceMonitor, Theme, Tracing};
use super::reference::{CredentialsRef, LocalRef, SecretKeyRef};
use super::scalar::{self, Scalar, Span};
use super::status::Summary;
use super::stored::ResourceKind;
use super::takeover::TakeOver;
use super::upgrade::{PastUpgrade, UpgradeSettings};
use super::{is_default, reserved, rule};

/// The server to run.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, KubeSchema)]
#[kube(group = "k8s.bnerd.com", version = "v1alpha1", kind = "KeycloakInstance", namespaced)]
#[kube(shortname = "kci", category = "keycloak", status = "InstanceStatus", doc = "A Keycloak server.")]
#[kube(scale(
    spec_replicas_path = ".spec.replicas",
    status_replicas_path = ".status.replicas",
    label_selector_path = ".status.selector"
))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Host", type_ = "string", json_path = ".status.host"))]
#[kube(printcolumn(name = "Version", type_ = "string", json_path = ".status.servingVersion"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(
    name = "State",
    type_ = "string",
    priority = 1,
    json_path = ".status.conditions[?(@.type==\"State\")].reason"
))]
#[kube(printcolumn(name = "Ready", type_ = "integer", priority = 1, json_path = ".status.readyReplicas"))]
#[kube(printcolumn(name = "Target", type_ = "string", priority = 1, json_path = ".status.targetVersion"))]
#[kube(printcolumn(
    name = "Reason",
    type_ = "string",
    priority = 1,
    json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
))]
#[kube(validation = rule(
    "self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')",
    "metadata.name names a StatefulSet and a Service: write at most 52 lower-case letters, digits and '-', starting with a letter",
))]
#[kube(validation = rule(
    "!has(self.spec.takeOver) || self.spec.takeOver.kind != 'StatefulSet' || self.spec.takeOver.name != self.metadata.name",
    "the instance's own StatefulSet is named like the instance: give it another name than the one in spec.takeOver",
))]
#[x_kube(validation = rule(
    "!has(self.takeOver) || has(self.database) && has(self.database.existingVersion)",
    "takeOver needs the old server's database in spec.database, with its Keycloak version in existingVersion",
))]
#[x_kube(validation = rule(
    "has(self.hostname) || !has(self.adminHostname)",
    "adminHostname is an address beside spec.hostname: set that",
))]
#[x_kube(validation = rule(
    "has(self.adminHostname) || !(has(self.adminIngress) || has(self.adminHttpRoute))",
    "adminIngress and adminHttpRoute route the host in spec.adminHostname: set that",
))]
#[x_kube(validation = rule(
    "!(has(self.adminIngress) && has(self.adminIngress.hideAdmin) || has(self.adminHttpRoute) && has(self.adminHttpRoute.hideAdmin))",
    "hideAdmin belongs to ingress and httpRoute: remove it from the admin console's own route",
))]
#[x_kube(validation = rule(
    "!has(self.adminHostname) || !has(self.options) || !self.options.exists(option, option.name == 'hostname-admin')",
    "adminHostname sets the option hostname-admin: remove that from options",
))]
#[x_kube(validation = rule("has(self.version) || has(self.image)", "set version (such as stable, or \"26.6.4\") or image"))]
#[x_kube(validation = rule(
    "has(self.database) || self.replicas <= 1",
    "the embedded database serves one replica: set replicas to 1, or add spec.database",
))]
#[x_kube(validation = rule(
    "!has(self.upgrade) || !(has(self.upgrade.rehearsal) || has(self.upgrade.backup) && has(self.upgrade.backup.image)) \
     || has(self.database) && (!has(self.database.vendor) || self.database.vendor in ['postgres', 'mariadb'])",
    "upgrade.rehearsal and upgrade.backup.image need PostgreSQL or MariaDB: back up any other with upgrade.backup.container",
))]
#[x_kube(validation = rule(
    "!has(self.backup) || has(self.database) && (!has(self.database.vendor) || self.database.vendor in ['postgres', 'mariadb'])",
    "backup needs PostgreSQL or MariaDB in spec.database: back up any other with its own tools",
))]
#[x_kube(validation = rule(
    "has(self.backup) || has(self.upgrade) && has(self.upgrade.backup) && has(self.upgrade.backup.image) \
     || !(has(self.database) && has(self.database.restoreFrom) \
     || has(self.upgrade) && has(self.upgrade.onFailure) && self.upgrade.onFailure == 'Restore')",
    "database.restoreFrom and onFailure: Restore read the operator's own backups: set spec.backup, or upgrade.backup.image and claimName",
))]
#[x_kube(validation = rule(
    "!(has(self.upgrade) && has(self.upgrade.onFailure) && self.upgrade.onFailure == 'Restore') \
     || !has(self.backup) || !has(self.backup.encryption) || has(self.backup.encryption.identitySecretRef) \
     || has(self.upgrade.backup) && has(self.upgrade.backup.image)",
    "onFailure: Restore has to read an encrypted backup: set backup.encryption.identitySecretRef",
))]
#[x_kube(validation = rule(
    "has(self.hostname) || !(has(self.ingress) || has(self.httpRoute))",
    "ingress and httpRoute route the host in spec.hostname: set that",
))]
#[x_kube(validation = rule(
    "!(has(self.image) && has(self.upgrade) && has(self.upgrade.automatic) && self.upgrade.automatic == 'Patches')",
    "upgrade.automatic follows the version map, which image bypasses: add the image to the map, and set version",
))]
#[x_kube(validation = rule(
    "!(has(self.providers) && has(self.optimized) && self.optimized)",
    "providers need a build, which an optimized image skips: build them into the image, or remove optimized",
))]
#[serde(rename_all = "camelCase")]
pub struct InstanceSpec {
    /// A version or an alias in the KeycloakVersionMap `default`. Quote one that has a single dot: `"26.6"`.
    #[serde(default)]
    #[schemars(schema_with = "scalar::version_name")]
    #[x_kube(validation = rule(
        "!string(self).matches('^[vV][0-9]')",
        "write the version without the leading v, such as \"26.7.0\"",
    ))]
    pub version: Option<Scalar>,
    /// An image to run as it is. It wins over `version`.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// The Keycloak version in `image`, where its tag does not tell.
    #[schemars(length(max = 64))]
    #[x_kube(validation = full_version())]
    pub image_version: Option<String>,
    /// `image` is already built, so its pods skip `kc.sh build`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optimized: bool,
    /// Secrets for pulling the image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_pull_secrets: Vec<LocalRef>,
    /// How many servers run. Default: 1.
    #[serde(default = "one")]
    #[schemars(with = "i32", range(min = 0, max = 100))]
    pub replicas: u32,
    /// The public address: a host, which means `https://`, or a URL. Without it, each request's own host is used.
    #[schemars(length(max = 512))]
    #[x_kube(validation = host_or_url())]
    pub hostname: Option<String>,
    /// The address of the admin console and of the master realm's login: a host, which means `https://`, or a URL.
    #[schemars(length(max = 512))]
    #[x_kube(validation = host_or_url())]
    pub admin_hostname: Option<String>,
    /// The headers that the proxy in front sets. Default: `xforwarded` with `ingress` or `httpRoute`, else none.
    pub proxy_headers: Option<ProxyHeaders>,
    /// Serve HTTPS.
    pub tls: Option<Tls>,
    /// Certificates to trust, such as that of an LDAP server or a database.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32))]
    pub truststores: Vec<Truststore>,
    /// The database. Without it, Keycloak's embedded one is used, on a volume: for trials.
    pub database: Option<Database>,
    /// The volume of the embedded database. Read when the volume is made.
    pub storage: Option<Storage>,
    /// An administrator of your own, in place of a generated one.
    pub admin: Option<Admin>,
    /// Keycloak features to switch on or off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub features: Features,
    /// Any other Keycloak option, by its own name. At most 256.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 256), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub options: Vec<ServerOption>,
    /// More variables for the server, such as `JAVA_OPTS_APPEND`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Vec<EnvVar>,
    /// The server's resources. Without a memory limit it gets 2Gi, or its request if that is set.
    pub resources: Option<ResourceRequirements>,
    /// The Service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub service: ServiceSettings,
    /// An Ingress for `hostname`.
    pub ingress: Option<Ingress>,
    /// A Gateway API route for `hostname`.
    pub http_route: Option<HttpRoute>,
    /// An Ingress for `adminHostname`, such as one of an internal class.
    pub admin_ingress: Option<Ingress>,
    /// A Gateway API route for `adminHostname`.
    pub admin_http_route: Option<HttpRoute>,
    /// Leave only the web and management ports open to other pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network_policy: bool,
    /// With two or more replicas, let one be evicted at a time. Default: true.
    pub pod_disruption_budget: Option<bool>,
    /// Have the Prometheus Operator scrape Keycloak's metrics.
    pub service_monitor: Option<ServiceMonitor>,
    /// Send traces to OpenTelemetry.
    pub tracing: Option<Tracing>,
    /// JAR files to load.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32))]
    pub providers: Vec<Provider>,
    /// Themes, each a directory that holds `login/`, `email/` and so on.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub themes: Vec<Theme>,
    /// Labels for the pods, the StatefulSet, the Service and what surrounds them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    /// Annotations for the pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pod_annotations: BTreeMap<String, String>,
    /// The pods' node selector.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The pods' tolerations.
    pub tolerations: Option<Vec<Toleration>>,
    /// The pods' affinity.
    pub affinity: Option<Affinity>,
    /// How the pods spread. Default: over nodes and zones, where possible.
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,
    /// The pods' priority class.
    pub priority_class_name: Option<String>,
    /// A pod template, merged over the operator's. The server's container is named `keycloak`.
    #[serde(default)]
    #[schemars(schema_with = "scalar::free_form")]
    pub pod_template: Option<Value>,
    /// Back the database up by a schedule, on request and at each full stop. For PostgreSQL and MariaDB.
    pub backup: Option<BackupSettings>,
    /// How changes reach the pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upgrade: UpgradeSettings,
    /// A workload that runs Keycloak on this database now. The instance takes its place and its Service, and scales it to zero.
    pub take_over: Option<TakeOver>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProxyHeaders {
    Forwarded,
    XForwarded,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tls {
    /// A Secret with `tls.crt` and `tls.key`. A renewed certificate is picked up with no restart.
    pub secret_ref: LocalRef,
    /// Serve plain HTTP as well.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_http: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = rule("has(self.secretRef) != has(self.configMapRef)", "set either secretRef or configMapRef"))]
#[serde(rename_all = "camelCase")]
pub struct Truststore {
    /// A Secret whose values are PEM or PKCS12 files.
    pub secret_ref: Option<LocalRef>,
    /// A ConfigMap whose values are PEM or PKCS12 files.
    pub config_map_ref: Option<LocalRef>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = rule(
    "[has(self.host), has(self.url), has(self.urlSecretRef)].filter(set, set).size() == 1",
    "set exactly one of host, url and urlSecretRef",
))]
#[x_kube(validation = rule(
    "has(self.host) || !(has(self.port) || has(self.name))",
    "port and name go with host: with a URL, write them in the URL",
))]
#[serde(rename_all = "camelCase")]
pub struct Database {
    /// The kind of database. Default: `postgres`.
    pub vendor: Option<Vendor>,
    /// The server's host.
    #[schemars(length(min = 1, max = 253))]
    #[x_kube(validation = rule(
        r"self.matches('^([-A-Za-z0-9._]+|\\[[0-9A-Fa-f:]+\\])$')",
        "write the host alone: the port goes in port, and a JDBC URL in url",
    ))]
    pub host: Option<String>,
    /// The server's port. Default: the vendor's.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// The database's name. Default: `keycloak`.
    pub name: Option<String>,
    /// A JDBC URL, in place of `host`, `port` and `name`.
    #[schemars(length(max = 2048))]
    #[x_kube(validation = rule("self.startsWith('jdbc:')", "write a JDBC URL, such as jdbc:postgresql://host/keycloak"))]
    pub url: Option<String>,
    /// A JDBC URL from a Secret.
    pub url_secret_ref: Option<SecretKeyRef>,
    /// The schema. Default: the vendor's.
    pub schema: Option<String>,
    /// The user name and the password.
    pub credentials_secret_ref: Option<CredentialsRef>,
    /// The user name, where the Secret has only the password.
    #[schemars(length(min = 1, max = 255))]
    pub username: Option<String>,
    /// The Keycloak version that last ran on a database that is taken over. Lower ones are refused.
    #[schemars(length(max = 64))]
    #[x_kube(validation = full_version())]
    pub existing_version: Option<String>,
    /// A backup from `status.backups` that is to replace the database, once. All that changed since it was made is lost. `latest` restores the newest one, and only into an empty database.
    #[schemars(length(max = 200))]
    #[x_kube(validation = rule(
        "self.matches('^[A-Za-z0-9][-_.A-Za-z0-9]*$')",
        "write the backup's name as status.backups shows it, without a directory",
    ))]
    pub restore_from: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    #[default]
    Postgres,
    Mariadb,
    Mysql,
    Mssql,
    Oracle,
    Tidb,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// Default: 1Gi.
    pub size: Option<Quantity>,
    /// Default: the cluster's default class.
    pub storage_class_name: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Admin {
    /// An admin of the master realm: made on an empty database, or already in it. This Secret is only read.
    pub credentials_secret_ref: CredentialsRef,
    /// The user name, where the Secret has only the password.
    #[schemars(length(min = 1, max = 255))]
    pub username: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Features {
    /// Such as `token-exchange` or `docker:v1`. `client-secret-rotation` is on unless it is disabled or the image is `optimized`. So is `stateless`, for an instance that begins on 26.8 or later with a `database`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enabled: Vec<String>,
    /// Features to switch off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disabled: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = option_checks)]
pub struct ServerOption {
    /// The option's name, such as `log-level`.
    #[schemars(length(min = 1, max = 200))]
    pub name: String,
    /// Its value, taken literally.
    pub value: Option<Scalar>,
    /// Its value, from a Secret.
    pub secret_key_ref: Option<SecretKeyRef>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSettings {
    /// Default: the instance's name.
    #[schemars(length(max = 63), pattern(r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: Option<String>,
    /// Default: `ClusterIP`.
    #[serde(rename = "type")]
    pub type_: Option<ServiceType>,
    /// Default: 8080.
    #[schemars(range(min = 1, max = 65535))]
    pub http_port: Option<i32>,
    /// Default: 8443.
    #[schemars(range(min = 1, max = 65535))]
    pub https_port: Option<i32>,
    /// How late a balancer that sends straight to pods may learn that one has come or gone. At most 4m. Default: 45s for two or more replicas with a `hostname` or a LoadBalancer, else 0s.
    #[x_kube(validation = rule("self.matches('^([0-9]{1,7}[hms]){1,3}$') && duration(self) <= duration('4m')", "write a time of at most 4m, such as 45s"))]
    pub balancer_delay: Option<Span>,
    /// Annotations for the Service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}

/// What the operator last saw.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceStatus {
    #[serde(flatten)]
    pub summary: Summary,
    /// The public host, or else the Service's.
    pub host: Option<String>,
    /// The server's address inside the cluster.
    pub url: Option<String>,
    /// The Secret with the credentials that the operator made.
    pub admin_secret_name: Option<String>,
    /// How many pods the StatefulSet has.
    pub replicas: Option<i64>,
    /// The label selector of the pods, for an autoscaler.
    pub selector: Option<String>,
    /// How many pods serve.
    pub ready_replicas: Option<i64>,
    /// The version that answers requests now. Empty while nothing serves.
    pub serving_version: Option<String>,
    /// The last version that ran on every replica.
    pub observed_version: Option<String>,
    /// The version that the spec resolved to.
    pub target_version: Option<String>,
    /// The version that the next spec change will bring, where the version map has moved on.
    pub next_version: Option<String>,
    /// The last five changes of version, the newest first.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub upgrades: Vec<PastUpgrade>,
    /// The newest twenty backups, as of the last backup or restore.
    #[serde(default, skip_serializing_if = "is_default")]
    pub backups: Vec<KnownBackup>,
    /// When the schedule makes the next backup.
    pub next_backup: Option<Time>,
    /// Whether the pods have the token with which Keycloak reads the cluster's keys, for clients with `serviceAccountRef`.
    pub has_cluster_token: Option<bool>,
    /// A copy of the ConfigMap `<name>-versions`, from which a lost one is restored.
    #[serde(default)]
    #[schemars(schema_with = "scalar::free_form")]
    pub versions: Option<states::Record>,
}

impl ResourceKind for KeycloakInstance {
    type Spec = InstanceSpec;
    type Status = InstanceStatus;

    fn summary(status: &InstanceStatus) -> &Summary {
        &status.summary
    }

    fn summary_mut(status: &mut InstanceStatus) -> &mut Summary {
        &mut status.summary
    }
}

fn one() -> u32 {
    1
}

fn host_or_url() -> kube::core::Rule {
    rule(
        r"self.matches('^(?i)(https?://)?([a-z0-9]([-a-z0-9._]*[a-z0-9])?|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?(/[^?#\\s]*)?$')",
        "write a host such as auth.example.com, or a URL such as https://example.com/auth",
    )
}

fn full_version() -> kube::core::Rule {
    rule(
        r"self.matches('^v?(1[7-9]|[2-9][0-9])\\.(0|[1-9][0-9]{0,5})\\.(0|[1-9][0-9]{0,5})([-+_].*)?$')",
        "write a Keycloak version with all three numbers, such as 26.6.4",
    )
}

/// CEL cannot see `value`, which has no type, so `oneOf` checks that one.
fn option_checks(schema: &mut Schema) {
    let spelling = rule(
        "self.name.matches('^[a-z][-a-zA-Z0-9._]*$')",
        "write the option's own name, such as log-level: without dashes in front, and not as a KC_ variable",
    );
    let rules: Vec<_> = reserved::option_rules().chain([spelling]).collect();
    schema.insert("x-kubernetes-validations".to_owned(), json!(rules));
    schema.insert("oneOf".to_owned(), json!([{"required": ["value"]}, {"required": ["secretKeyRef"]}]));
}
