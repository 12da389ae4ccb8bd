//! What stands between pods and the world in a company: a firewall, and a forward proxy.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

use super::*;

/// The node's address as a URL has it, on whichever network the cluster was started.
pub fn node_host() -> String {
    let address =
        api_get("/api/v1/nodes/node")["status"]["addresses"].with("type", "InternalIP")["address"].text().to_owned();
    if address.contains(':') { format!("[{address}]") } else { address }
}

/// Enforces NetworkPolicies, until it is dropped.
pub struct Firewall(Option<Program>);

impl Firewall {
    pub fn start() -> Self {
        let only =
            "--run-router=false --run-service-proxy=false --enable-cni=false --service-cluster-ip-range=10.96.0.0/16";
        let config = std::env::var("KUBECONFIG").unwrap();
        let this = Self(Some(Program::start(
            "kube-router",
            &format!("{only} --hostname-override=node --kubeconfig={config}"),
        )));
        until("it has its rules", || run("iptables-save", &[]).contains("KUBE-POD-FW"));
        this
    }
}

impl Drop for Firewall {
    fn drop(&mut self) {
        self.0.take();
        let _ = try_run(
            "bash",
            &["-c", "iptables-save | grep -vE 'KUBE-(ROUTER|POD-FW|NWPLCY)' | iptables-restore -w"],
            "",
        );
    }
}

/// Notes the first line of each request, and passes on only those for the cluster's API server.
pub struct ForwardProxy {
    pub url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl ForwardProxy {
    pub fn start() -> Self {
        let listener = TcpListener::bind(format!("{}:0", node_host())).unwrap();
        let this = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, api) = (this.seen.clone(), format!("{}:6443", node_host()));
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let head: Vec<_> =
                    BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                seen.lock().extend(head.first().cloned());
                if head.first().is_some_and(|line| line.starts_with(&format!("CONNECT {api}"))) {
                    let server = TcpStream::connect(&api).unwrap();
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    for (mut from, mut to) in [(&client, &server), (&server, &client)]
                        .map(|(a, b)| (a.try_clone().unwrap(), b.try_clone().unwrap()))
                    {
                        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
                    }
                }
            }
        });
        this
    }

    pub fn targets(&self) -> Vec<String> {
        self.seen.lock().clone()
    }
}
