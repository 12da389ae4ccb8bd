//! A client that logs in with the token of a Kubernetes ServiceAccount, and what its realm needs for that.

use serde_json::{Value, json};

use crate::api::digest::digest;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::desired::Desired;
use crate::engine::model::json::items;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem};

pub const AUTHENTICATOR: &str = "federated-jwt";
pub const PROVIDER: &str = "attributes.jwt.credential.issuer";
pub const SUBJECT: &str = "attributes.jwt.credential.sub";
const SUBJECT_PREFIX: &str = "system:serviceaccount:";
const BINDING: &str = "clientAuthenticationFlow";
pub const FLOW: &str = "k8s.bnerd.com-clients";

pub struct KubernetesLogin {
    pub subject: String,
    /// The `iss` of the cluster's tokens.
    pub issuer: String,
    /// Whether Keycloak may run in another cluster.
    pub is_external: bool,
}

/// The namespace and the name of the ServiceAccount that a subject stands for.
pub fn service_account(subject: &str) -> Option<(&str, &str)> {
    subject.strip_prefix(SUBJECT_PREFIX)?.split_once(':')
}

impl KubernetesLogin {
    /// The issuer is filled in once the cluster has been asked.
    pub fn new(namespace: &str, name: &str, is_external: bool) -> Self {
        Self { subject: format!("{SUBJECT_PREFIX}{namespace}:{name}"), issuer: String::new(), is_external }
    }

    /// Refuses a private issuer for an external Keycloak, which would read its own cluster's keys at that address.
    pub fn check_issuer(&self) -> Result<(), Problem> {
        if !self.is_external || !crate::keycloak::is_private(&self.issuer) {
            return Ok(());
        }
        Err(Problem::invalid(format!(
            "spec.serviceAccountRef cannot be used with an external Keycloak while the cluster's issuer is {}. Other clusters have \
that issuer too, so a ServiceAccount of the same name there could log in. Give the API server a public \
--service-account-issuer, or log in with a secret or a signed JWT.",
            self.issuer
        )))
    }

    /// Returns the cluster's identity provider. An existing one is used, since Keycloak allows one for each issuer.
    fn provider(&self, live: &Live) -> Address {
        let is_of_cluster = |provider: &&Address| {
            live.value(provider, "providerId") == "kubernetes" && *live.value(provider, "config.issuer") == self.issuer
        };
        let own = || {
            Address::top(Kind::IdentityProvider, &format!("{}cluster-{:.8}", marks::OWN_NAMES, digest(&self.issuer)))
        };
        live.children(&Address::REALM, Kind::IdentityProvider).find(is_of_cluster).cloned().unwrap_or_else(own)
    }

    /// Adds the client's side to what is desired.
    pub fn declare(&self, desired: &mut Desired, live: &Live) -> Result<(), Problem> {
        let (root, provider) = (desired.root.clone(), self.provider(live));
        let logs_in_so = |client: &Address| {
            *live.value(client, SUBJECT) == self.subject && live.value(client, PROVIDER) == provider.name()
        };
        if !logs_in_so(&root)
            && let Some(other) = live.children(&Address::REALM, Kind::Client).find(|other| logs_in_so(other))
        {
            return Err(self.taken_by(other));
        }
        for (field, value) in
            [("clientAuthenticatorType", AUTHENTICATOR), (PROVIDER, provider.name()), (SUBJECT, &self.subject)]
        {
            desired.set(&root, field, json!(value));
        }
        Ok(())
    }

    /// The problem for a ServiceAccount that two clients use. Keycloak would let neither log in.
    pub fn taken_by(&self, other: impl std::fmt::Display) -> Problem {
        let why = format!("{} logs in as the {other}. Give each client a ServiceAccount of its own.", self.subject);
        Problem::new(Cause::Conflict, why)
    }

    /// What the realm still lacks.
    pub fn realm_changes(&self, live: &Live) -> Result<Vec<Change>, Problem> {
        let provider = self.provider(live);
        let edits = vec![Edit::set("providerId", "kubernetes"), Edit::set("config.issuer", self.issuer.as_str())];
        if live.value(&provider, "enabled") == false {
            return Err(Problem::new(Cause::Refused, format!("The realm's {provider} is disabled. Ask its owner.")));
        }
        let create = (!live.has(&provider)).then(|| Change::new(Action::Create, &provider, edits));
        Ok(create.into_iter().chain(flow_changes(live)?).collect())
    }
}

/// A realm from before Keycloak 26.6 keeps its flow, to which no step can be added. So a copy takes its place.
fn flow_changes(live: &Live) -> Result<Vec<Change>, Problem> {
    let bound = Address::top(Kind::Flow, live.text(&Address::REALM, BINDING).unwrap_or_default());
    let steps = items(live.value(&bound, "executions"));
    if steps.iter().any(|step| step["authenticator"] == AUTHENTICATOR && step["requirement"] != "DISABLED") {
        return Ok(Vec::new());
    }
    let is_chosen = marks::inventory_of(live, &Address::REALM)
        .0
        .get(&Address::REALM)
        .is_some_and(|realm| realm.digests.contains_key(BINDING));
    if is_chosen || live.value(&bound, "builtIn") != true || steps.iter().any(|it| it["authenticator"] == AUTHENTICATOR)
    {
        let why = format!("The realm's {BINDING}, the {bound}, needs the step {AUTHENTICATOR}. Ask its owner.");
        return Err(Problem::new(Cause::Refused, why));
    }
    let (own, step) =
        (Address::top(Kind::Flow, FLOW), json!({"authenticator": AUTHENTICATOR, "requirement": "ALTERNATIVE"}));
    let edits = vec![
        Edit::set("providerId", "client-flow"),
        Edit::set("executions", Value::from_iter(steps.iter().cloned().chain([step]))),
    ];
    let create = (!live.has(&own)).then(|| Change::new(Action::Create, &own, edits));
    Ok(create
        .into_iter()
        .chain([Change::new(Action::Update, &Address::REALM, vec![Edit::set(BINDING, FLOW)])])
        .collect())
}
