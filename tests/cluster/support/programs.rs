//! Other projects' programs and CRDs, as far as the tests need them.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command};

use parking_lot::Mutex;

use super::*;

/// Runs on the node until it is dropped. It logs to the cluster's folder of logs.
pub struct Program(pub Child);

impl Program {
    pub fn start(program: &str, arguments: &str) -> Self {
        let name = program.rsplit('/').next().unwrap();
        let log = File::options().create(true).append(true).open(format!("{}/log/{name}.log", *CLUSTER_STATE)).unwrap();
        let mut command = Command::new(program);
        Self(command.args(words(arguments)).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("0.0.0.0:0").unwrap().local_addr().unwrap().port()
}

/// Where `tests/scripts/crds` has put the CRDs of `project`.
pub fn crds_of(project: &str) -> String {
    format!("{}/../../crds/{project}", *CLUSTER_STATE)
}

pub fn install_crds_of(project: &str) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    run("kubectl", &["apply", "--server-side", "-f", &crds_of(project)]);
    // `kubectl wait` fails at once on a CRD that has no conditions yet.
    let wait = ["wait", "--for=condition=Established", "-f", &crds_of(project)];
    until("the CRDs are served", || try_run("kubectl", &wait, "").is_ok());
}

/// Chromium, driven by WebDriver. Every host name leads to the node.
pub struct Browser {
    session: String,
    _driver: Program,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Program::start("chromedriver", &format!("--port={port}"));
        let arguments =
            ["--headless", "--no-sandbox", "--no-proxy-server", &format!("--host-resolver-rules=MAP * {NODE}")];
        let wanted = json!({"acceptInsecureCerts": true, "timeouts": {"implicit": 60_000}, "goog:chromeOptions": {"args": arguments}});
        let (url, body) =
            (format!("http://127.0.0.1:{port}/session"), json!({"capabilities": {"alwaysMatch": wanted}}));
        let reply: Value = until_some("the browser runs", || HTTP.post(&url).json(&body).send().ok()).json().unwrap();
        let id = reply["value"]["sessionId"].as_str().unwrap_or_else(|| panic!("{reply}"));
        Self { session: format!("{url}/{id}"), _driver: driver }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let reply: Value = HTTP.post(format!("{}/{path}", self.session)).json(&body).send().unwrap().json().unwrap();
        assert!(reply["value"]["error"].is_null(), "{path}: {reply}");
        reply["value"].clone()
    }

    pub fn open(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    pub fn type_into(&self, selector: &str, text: &str) {
        let found = self.post("element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().text();
        self.post(&format!("element/{id}/value"), json!({"text": text}));
    }

    pub fn evaluate(&self, expression: &str) -> String {
        self.post("execute/sync", json!({"script": format!("return {expression}"), "args": []})).text().to_owned()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = HTTP.delete(&self.session).send();
    }
}

/// An S3 server on the node, with the bucket `vault`. Its login is in the Secret `s3`.
pub struct Bucket {
    pub endpoint: String,
    _server: Program,
}

impl Bucket {
    pub fn start(sandbox: &Sandbox) -> Self {
        let (port, root) = (free_port(), format!("{}/volumes/{}-s3", *CLUSTER_STATE, sandbox.namespace));
        std::fs::create_dir_all(format!("{root}/vault")).unwrap();
        sandbox.put_secret("s3", &[("AWS_ACCESS_KEY_ID", "key"), ("AWS_SECRET_ACCESS_KEY", "s3cret-of-the-bucket")]);
        let serve = format!("serve s3 --config= --addr={NODE}:{port} --auth-key=key,s3cret-of-the-bucket {root}");
        Self { endpoint: format!("http://{NODE}:{port}"), _server: Program::start("rclone", &serve) }
    }
}
