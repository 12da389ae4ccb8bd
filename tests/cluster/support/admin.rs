//! Keycloak, as a person in the console or an application uses it.

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};

use super::*;

#[derive(Clone)]
pub struct Admin {
    pub url: String,
    pub username: String,
    pub password: String,
    prefix: String,
}

impl Admin {
    pub fn new(url: &str, username: &str, password: &str) -> Self {
        Self {
            url: url.to_owned(),
            username: username.to_owned(),
            password: password.to_owned(),
            prefix: String::new(),
        }
    }

    /// With paths that start below this realm.
    pub fn within(&self, realm: &str) -> Self {
        Self { prefix: format!("/{realm}"), ..self.clone() }
    }

    pub fn grant_request(&self, realm: &str, form: &[(&str, &str)]) -> RequestBuilder {
        HTTP.post(format!("{}/realms/{realm}/protocol/openid-connect/token", self.url)).form(form)
    }

    /// The token response, if the grant succeeds.
    pub fn grant(&self, realm: &str, form: &[(&str, &str)]) -> Option<Value> {
        let reply = send_when_reachable(&self.grant_request(realm, form));
        reply.ok()?.error_for_status().ok()?.json().ok()
    }

    pub fn log_in(&self) -> Option<Value> {
        let (username, password) = (("username", self.username.as_str()), ("password", self.password.as_str()));
        self.grant("master", &[("grant_type", "password"), ("client_id", "admin-cli"), username, password])
    }

    /// `path` is below `/admin/realms`. Null for an empty reply, or a GET of what does not exist.
    #[track_caller]
    pub fn call(&self, method: Method, path: &str, body: Value) -> Value {
        static TOKENS: parking_lot::Mutex<Vec<(String, Value)>> = parking_lot::Mutex::new(Vec::new());
        let send_once = |token: &Value| {
            let request = HTTP.request(method.clone(), format!("{}/admin/realms{}{path}", self.url, self.prefix));
            let request = if body.is_null() { request } else { request.json(&body) };
            let request = request.header("accept", "application/json, */*;q=0.1");
            send_when_reachable(&request.bearer_auth(token["access_token"].text())).unwrap()
        };
        // The shared server sometimes answers 500 while other tests create and delete realms. It has then changed nothing.
        let send = |token: &Value| {
            Some(send_once(token)).filter(|reply| reply.status() != 500).unwrap_or_else(|| {
                std::thread::sleep(std::time::Duration::from_secs(2));
                send_once(token)
            })
        };
        let known = TOKENS.lock().iter().rfind(|(url, _)| *url == self.url).map(|(_, token)| token.clone());
        let reply = known.map(|token| send(&token)).filter(|reply| reply.status() != 401).unwrap_or_else(|| {
            let token = until_some("the admin can log in", || self.log_in());
            TOKENS.lock().push((self.url.clone(), token.clone()));
            send(&token)
        });
        let (status, text) = (reply.status(), reply.text().unwrap());
        if status == 404 && method == Method::GET {
            return Value::Null;
        }
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, body)
    }

    /// Changes an object as the console does, by a merge patch in YAML.
    #[track_caller]
    pub fn edit(&self, path: &str, patch: &str) {
        self.call(Method::PUT, path, merged(self.get(path), patch));
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.call(Method::DELETE, path, Value::Null);
    }
}

/// A Service leads to a pod only a moment after the pod is ready. A request that found no connection was never sent.
fn send_when_reachable(request: &RequestBuilder) -> reqwest::Result<Response> {
    until_some("Keycloak takes a connection", || match request.try_clone().unwrap().send() {
        Err(error) if error.is_connect() => None,
        outcome => Some(outcome),
    })
}

/// A self-signed certificate for `host`, and its key.
pub fn certificate(host: &str) -> (String, String) {
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN={host} -addext subjectAltName=DNS:{host}"
    );
    let blocks = pem::parse_many(run("openssl", &words(&request))).unwrap();
    let text = |block| pem::encode_config(block, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF));
    (text(&blocks[1]), text(&blocks[0]))
}
