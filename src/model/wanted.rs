//! What a spec asks for.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::address::{Address, Kind};
use super::problem::Problem;
use super::reshape::{each, entries, take};
use super::{Fields, Objects, mark, settings, shape, text};
use crate::api::client::ClientSpec;
use crate::api::digest::digest;
use crate::api::realm::RealmSpec;
use crate::api::reference::SecretKeyRef;

/// Fields of a spec that speak to the operator, not to Keycloak.
const REALM_CONTROLS: &[&str] =
    &["instanceRef", "external", "realmName", "adopt", "deletionPolicy", "driftPolicy", "clientGrants"];
const CLIENT_CONTROLS: &[&str] =
    &["realmRef", "adopt", "deletionPolicy", "driftPolicy", "credentialsSecret", "secretRotation"];

/// Entries of `config` that Keycloak treats as secrets.
pub const SECRET_CONFIG: &[&str] =
    &["clientSecret", "bindCredential", "privateKey", "secret", "keystorePassword", "keyPassword"];

pub const INITIAL_PASSWORD: &str = "initialPassword";
/// Fields of a spec that name a Secret, and the field that its value goes to.
const SECRET_REFERENCES: [(&str, &str); 3] = [
    ("smtpPasswordSecretRef", "smtpServer.password"),
    ("clientSecretRef", "secret"),
    ("initialPasswordSecretRef", INITIAL_PASSWORD),
];

pub struct Wanted {
    pub root: Address,
    pub objects: BTreeMap<Address, BTreeMap<String, Want>>,
    /// The root's kinds of link of which no others may exist.
    pub exclusive: Vec<Kind>,
}

pub enum Want {
    Plain(Value),
    /// The value is there once it has been put in through `Wanted::secrets`.
    Secret(Box<SecretKeyRef>, Box<Result<SecretValue, Problem>>),
}

pub struct SecretValue {
    pub text: String,
    /// Changes with the Secret. A digest of the value itself would let readers of the ledger guess it.
    pub version: String,
}

pub fn stamp(value: &Value) -> String {
    digest(value)[..8].to_owned()
}

impl Wanted {
    pub fn realm(spec: &RealmSpec) -> Result<Self, Problem> {
        let mut document = without(json!(spec), REALM_CONTROLS);
        for (name, value) in settings::checked(entries(take(&mut document, "settings")).collect())? {
            document[name] = value;
        }
        for user in each(&mut document, "users") {
            user["enabled"] = json!(user["enabled"] != false);
            for field in ["username", "email"] {
                user[field] = json!(user[field].as_str().map(str::to_lowercase));
            }
        }
        each(&mut document, "clientScopes").for_each(inherit_protocol);
        for flow in each(&mut document, "authenticationFlows") {
            check_steps(flow).map_err(|problem| problem.at(Address::top(Kind::Flow, text(&flow["alias"]))))?;
        }
        Self::new(Address::REALM, document, Vec::new())
    }

    pub fn client(client_id: &str, spec: &ClientSpec) -> Result<Self, Problem> {
        let mut document = without(json!(spec), CLIENT_CONTROLS);
        inherit_protocol(&mut document);
        if spec.authorization.is_some() {
            document["authorizationServicesEnabled"] = json!(true);
        }
        let (default, optional) = (&spec.default_client_scopes, &spec.optional_client_scopes);
        if let Some(both) =
            default.iter().flatten().find(|scope| optional.iter().flatten().any(|other| other == *scope))
        {
            return Err(Problem::invalid(format!(
                "{both:?} is in defaultClientScopes and in optionalClientScopes. Keep one."
            )));
        }
        let exclusive = [default.as_ref().map(|_| Kind::DefaultScope), optional.as_ref().map(|_| Kind::OptionalScope)];
        Self::new(Address::top(Kind::Client, client_id), document, exclusive.into_iter().flatten().collect())
    }

    pub fn new(root: Address, document: Value, exclusive: Vec<Kind>) -> Result<Self, Problem> {
        let mut objects = Objects::new();
        if let Some(repeated) = shape::flatten(&root, document, &mut objects).first() {
            return Err(Problem::invalid(format!("{repeated} is declared twice. Keep one.")));
        }
        let objects = objects.into_iter().map(|(address, fields)| {
            let wants = wants(address.kind(), fields).map_err(|problem| problem.at(&address))?;
            Ok::<_, Problem>((address, wants))
        });
        Ok(Self { root, objects: objects.collect::<Result<_, _>>()?, exclusive })
    }

    /// The places that wait for the value of a Secret.
    pub fn secrets(&mut self) -> impl Iterator<Item = (&SecretKeyRef, &mut Result<SecretValue, Problem>)> {
        self.objects.values_mut().flat_map(BTreeMap::values_mut).filter_map(|want| match want {
            Want::Secret(reference, value) => Some((&**reference, &mut **value)),
            Want::Plain(_) => None,
        })
    }

    /// The ledger's entries for the lists in `exclusive`.
    pub fn lists(&self) -> impl Iterator<Item = Address> {
        self.exclusive.iter().map(|kind| self.root.child(*kind, ""))
    }

    pub fn plain(&self, address: &Address, field: &str) -> &Value {
        match self.objects.get(address).and_then(|wants| wants.get(field)) {
            Some(Want::Plain(value)) => value,
            _ => &Value::Null,
        }
    }
}

fn wants(kind: Kind, mut fields: Fields) -> Result<BTreeMap<String, Want>, Problem> {
    let mut references = Vec::new();
    for (prefix, field) in SECRET_REFERENCES {
        let [name, key] = ["name", "key"].map(|part| fields.remove(&format!("{prefix}.{part}")));
        references.extend(name.map(|name| (field.to_owned(), json!({"name": name, "key": key}))));
    }
    let mut wants = BTreeMap::new();
    for (field, value) in fields {
        match field.split_once('.') {
            Some(("secretConfig", key)) => references.push((format!("config.{key}"), value)),
            Some(("config", key))
                if SECRET_CONFIG.contains(&key) && takes_secrets(kind) && !is_vault_reference(&value) =>
            {
                return Err(Problem::invalid(format!("{field} is a secret. Name a Secret in secretConfig.{key}.")));
            }
            Some(("attributes", key)) if mark::is_reserved(key) => {
                return Err(Problem::invalid(format!("the operator keeps {field} itself. Remove it.")));
            }
            Some((_, key)) if key.chars().count() > 255 => {
                return Err(Problem::invalid(format!("the name of {field} is over the limit of 255 characters.")));
            }
            _ => drop(wants.insert(field, Want::Plain(value))),
        }
    }
    for (field, reference) in references {
        let reference = SecretKeyRef::new(text(&reference["name"]), text(&reference["key"]));
        wants.insert(field, Want::Secret(reference.into(), Err(Problem::invalid("the Secret was not read.")).into()));
    }
    Ok(wants)
}

pub fn takes_secrets(kind: Kind) -> bool {
    matches!(kind, Kind::IdentityProvider | Kind::Federation | Kind::KeyProvider)
}

pub fn is_vault_reference(value: &Value) -> bool {
    value.as_str().or(value[0].as_str()).is_some_and(|text| text.starts_with("${vault."))
}

fn without(mut document: Value, controls: &[&str]) -> Value {
    for field in controls {
        take(&mut document, field);
    }
    document
}

/// Keycloak refuses a mapper that has no protocol.
fn inherit_protocol(holder: &mut Value) {
    let protocol = holder["protocol"].clone();
    for mapper in each(holder, "protocolMappers").filter(|mapper| mapper["protocol"].is_null()) {
        mapper["protocol"] = protocol.clone();
    }
}

fn check_steps(flow: &mut Value) -> Result<(), Problem> {
    each(flow, "executions").try_for_each(|step| {
        match (&step["subFlow"], &step["authenticator"], &step["executions"]) {
            (Value::Null, Value::String(_), Value::Null) | (Value::String(_), _, _) => check_steps(step),
            _ => Err(Problem::invalid("each execution needs an authenticator, or a subFlow with executions.")),
        }
    })
}
