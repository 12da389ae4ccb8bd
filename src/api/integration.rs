//! What connects an instance to the rest of a platform: routes, monitoring, tracing and extensions.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::reference::LocalRef;
use super::scalar::Span;
use super::{is_default, rule};

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ingress {
    /// Default: the cluster's default class.
    pub class_name: Option<String>,
    /// The certificate with which the ingress controller ends TLS.
    pub tls_secret_ref: Option<LocalRef>,
    /// Keep the admin console, its API and the master realm off the public host. Default: true.
    pub hide_admin: Option<bool>,
    /// Annotations for the Ingress.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpRoute {
    /// The Gateways to attach to.
    #[schemars(length(min = 1, max = 32))]
    pub parent_refs: Vec<GatewayRef>,
    /// Keep the admin console, its API and the master realm off the public host. Default: true.
    pub hide_admin: Option<bool>,
    /// How long the Gateway waits for an answer. `0s` leaves that to the Gateway. Default: 5m more than `upgrade.holdTimeout`.
    pub request_timeout: Option<Span>,
    /// Annotations for the HTTPRoute.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GatewayRef {
    /// The Gateway's name.
    pub name: String,
    /// Default: the instance's.
    pub namespace: Option<String>,
    /// One of its listeners. Default: all.
    pub section_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ServiceMonitor {
    /// The labels by which your Prometheus selects it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tracing {
    /// The OpenTelemetry collector, such as `http://collector:4317`.
    #[schemars(pattern(r"^https?://\S+$"))]
    pub endpoint: String,
    /// Default: `grpc`.
    pub protocol: Option<TracingProtocol>,
    /// The share of requests to trace, from 0 to 1. Default: 1.
    #[schemars(range(min = 0, max = 1))]
    pub sampler_ratio: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum TracingProtocol {
    #[serde(rename = "grpc")]
    #[strum(serialize = "grpc")]
    Grpc,
    #[serde(rename = "http/protobuf")]
    #[strum(serialize = "http/protobuf")]
    Http,
}

/// Where files come from.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Files {
    /// An image that holds the files, and `cp`.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// The directory in `image` that holds them.
    #[schemars(length(max = 512), pattern(r"^/"))]
    pub path: Option<String>,
    /// A ConfigMap that holds the files. `__` in a key stands for `/`. A change to it rolls the pods.
    pub config_map_ref: Option<LocalRef>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = one_source())]
pub struct Provider {
    #[serde(flatten)]
    pub files: Files,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = one_source())]
pub struct Theme {
    /// The name by which a realm chooses it.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9][-_.A-Za-z0-9]*$"))]
    pub name: String,
    #[serde(flatten)]
    pub files: Files,
}

fn one_source() -> kube::core::Rule {
    rule(
        "has(self.image) != has(self.configMapRef) && has(self.image) == has(self.path)",
        "set either image with the path of the files in it, or configMapRef",
    )
}
