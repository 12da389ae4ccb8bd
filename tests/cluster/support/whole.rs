//! A realm that uses every kind of object.

use super::*;

pub const WHOLE_CLIENT: &str = include_str!("../../data/whole-client.yaml");
pub const SECRET_VALUES: [(&str, &str); 3] =
    [("broker", "broker-s3cret"), ("ldap", "ldap-s3cret"), ("robot", "robot-s3cret")];

impl Shop {
    /// The spec, changed by `patch`.
    pub fn whole_spec(&self, ldap: &str, patch: &str) -> String {
        let spec = include_str!("../../data/whole-realm.yaml")
            .replace("ISSUER", &format!("{}/realms/REALM-partner", self.console.url))
            .replace("REALM", &self.namespace)
            .replace("LDAP_URL", ldap);
        merged(yaml(&spec), patch).to_string()
    }

    pub fn whole_realm(&self, ldap: &str) {
        self.put_secret("values", &SECRET_VALUES);
        self.realm(&self.whole_spec(ldap, "{}"));
        self.client("api", WHOLE_CLIENT);
    }
}

impl Admin {
    /// All that the realm holds, with what its export leaves out.
    pub fn everything(&self) -> Value {
        let mut all = self.post("/partial-export?exportClients=true&exportGroupsAndRoles=true", Value::Null);
        if all["organizationsEnabled"] == true {
            all["organizations"] = self.get("/organizations?briefRepresentation=false");
        }
        for organization in all.get_mut("organizations").and_then(Value::as_array_mut).into_iter().flatten() {
            let brokers = self.get(&format!("/organizations/{}/identity-providers", organization["id"].text()));
            organization["identityProviders"] = brokers.items().iter().map(|broker| broker["alias"].clone()).collect();
            let groups =
                format!("/organizations/{}/groups?search=*&briefRepresentation=false", organization["id"].text());
            organization["groups"] = self.get(&groups);
        }
        // Keycloak gives their steps new ids with each update.
        let without_ids = |it: &Value| {
            let steps = Value::from_iter(it["steps"].items().iter().map(|step| merged(step.clone(), "id: null")));
            merged(it.clone(), &json!({"steps": steps}).to_string())
        };
        all["components"]["org.keycloak.models.workflow.WorkflowProvider"] =
            self.get("/workflows").items().iter().map(without_ids).collect();
        let people = self.get("/users?briefRepresentation=false&max=200");
        let with_links = |user: &Value| {
            let [roles, groups] =
                ["role-mappings", "groups"].map(|part| self.get(&format!("/users/{}/{part}", user["id"].text())));
            let of_clients = roles["clientMappings"].as_object().into_iter().flatten();
            let of_clients: Value =
                of_clients.map(|(client, held)| (client.clone(), names(&held["mappings"]))).collect();
            let links = json!({"realmRoles": names(&roles["realmMappings"]), "clientRoles": of_clients, "groups": names(&groups)});
            merged(user.clone(), &links.to_string())
        };
        let local = people.items().iter().filter(|user| user["federationLink"].is_null());
        all["users"] = local.map(with_links).chain(all["users"].items().iter().cloned()).collect();
        all["components"]["org.keycloak.userprofile.UserProfileProvider"] = self.get("/users/profile");
        all
    }
}

/// It keeps cookies, and follows redirects.
pub struct Curl {
    cookies: String,
}

impl Default for Curl {
    fn default() -> Self {
        Self { cookies: format!("{}/cookies-{}", *CLUSTER_STATE, rand::random::<u32>()) }
    }
}

impl Curl {
    /// Takes curl's arguments, and returns the page.
    pub fn visit(&self, arguments: &[&str]) -> String {
        self.try_visit(&[&["-L"], arguments].concat()).unwrap()
    }

    /// This follows no redirect.
    pub fn try_visit(&self, arguments: &[&str]) -> Result<String, String> {
        try_run("curl", &[&["-sS", "--noproxy", "*", "-b", &self.cookies, "-c", &self.cookies], arguments].concat(), "")
    }
}

/// The first value of this HTML attribute.
pub fn attribute(page: &str, name: &str) -> String {
    page.split(&format!("{name}=\"")).nth(1).and_then(|rest| rest.split('"').next()).expect(page).replace("&amp;", "&")
}

/// Logs in through a browser's redirects and the one form on the way, and returns the address that it ends at.
pub fn browser_login(start: &str, username: &str, password: &str) -> String {
    let (browser, login) = (Curl::default(), format!("username={username}&password={password}"));
    let action = attribute(&browser.visit(&[start]), "action");
    browser.visit(&["-d", &login, "-o", "/dev/null", "-w", "%{url_effective}", &action])
}

/// A realm's export without what differs between two that are alike: ids, times, marks and order.
pub fn comparable(value: &Value) -> Value {
    const UNIQUE: &[&str] =
        &["id", "_id", "internalId", "containerId", "parentId", "organizationId", "createdTimestamp", "lastSync"];
    match value {
        Value::Object(map) => {
            let is_kept = |field: &String| {
                !(UNIQUE.contains(&field.as_str())
                    || field.starts_with("k8s.bnerd.com/")
                    || field.starts_with("client.secret."))
            };
            map.iter()
                .filter(|(field, _)| is_kept(field))
                .map(|(field, value)| (field.clone(), comparable(value)))
                .collect()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(comparable).collect();
            items.sort_by_cached_key(|item| {
                (["clientId", "alias", "name"].map(|key| item[key].to_string()), item.to_string())
            });
            items.into()
        }
        Value::String(id) if id.len() == 36 && id.matches('-').count() == 4 => json!("an id"),
        other => other.clone(),
    }
}

/// What Keycloak shows alike: a value that is empty, and none.
pub fn without_blanks(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(name, value)| (name, without_blanks(value)));
            fields.filter(|(_, value)| ![json!(""), json!("[]"), json!([]), json!({})].contains(value)).collect()
        }
        Value::Array(items) => items.into_iter().map(without_blanks).collect(),
        other => other,
    }
}

/// The places at which two documents differ.
pub fn differences(path: &str, one: &Value, other: &Value) -> Vec<String> {
    match (one, other) {
        (Value::Object(left), Value::Object(right)) => {
            let fields: std::collections::BTreeSet<_> = left.keys().chain(right.keys()).collect();
            fields
                .into_iter()
                .flat_map(|field| differences(&format!("{path}.{field}"), &one[field], &other[field]))
                .collect()
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => left
            .iter()
            .zip(right)
            .enumerate()
            .flat_map(|(index, (one, other))| differences(&format!("{path}[{index}]"), one, other))
            .collect(),
        _ if one == other => Vec::new(),
        _ => vec![format!("{path}: {one} and {other}")],
    }
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Where the operator's binary is, for the `PATH` of a script.
pub fn binary_directory() -> &'static str {
    env!("CARGO_BIN_EXE_keycloak-operator").trim_end_matches("/keycloak-operator")
}

/// Runs the operator's binary as a person does, with `input` on stdin.
pub fn command(line: &str, variables: &[(&str, &str)], input: &str) -> Ran {
    use std::process::{Command, Stdio};
    let file = format!("{}/input-{}", *CLUSTER_STATE, rand::random::<u32>());
    std::fs::write(&file, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_keycloak-operator"));
    let output = command
        .args(words(line))
        .envs(variables.iter().copied())
        .stdin(Stdio::from(std::fs::File::open(file).unwrap()))
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}
