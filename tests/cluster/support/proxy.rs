//! Stands between an operator and Keycloak, to count requests and to fail on demand.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::spawn;

use parking_lot::Mutex;

use super::NODE;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Line {
    #[default]
    Open,
    Down,
    /// Takes requests and never answers.
    Silent,
    /// Goes down once this many more writes have passed.
    DownAfter(usize),
}

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<(Line, Vec<String>)>>,
}

impl Proxy {
    /// `upstream` is an HTTP URL with a port.
    pub fn to(upstream: &str) -> Self {
        let address = upstream.trim_start_matches("http://");
        let (address, prefix) = address.split_at(address.find('/').unwrap_or(address.len()));
        let listener = TcpListener::bind((NODE, 0)).unwrap();
        let proxy = Self { url: format!("http://{}{prefix}", listener.local_addr().unwrap()), state: Arc::default() };
        let (address, shared) = (address.to_owned(), proxy.clone());
        spawn(move || {
            for client in listener.incoming().flatten() {
                let (address, shared) = (address.clone(), shared.clone());
                spawn(move || shared.carry(client, &address));
            }
        });
        proxy
    }

    fn carry(&self, mut client: TcpStream, address: &str) -> std::io::Result<()> {
        let mut server = TcpStream::connect(address)?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        spawn(move || std::io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = client.read(&mut buffer)? {
            match self.note(&buffer[..length]) {
                Line::Down => break,
                Line::Silent => {}
                _ => server.write_all(&buffer[..length])?,
            }
        }
        server.shutdown(Shutdown::Both)
    }

    /// Requests are not pipelined, so each one starts a read.
    fn note(&self, bytes: &[u8]) -> Line {
        let text = String::from_utf8_lossy(bytes);
        let Some(request) = text.lines().next().and_then(|line| line.strip_suffix(" HTTP/1.1")) else {
            return Line::Open;
        };
        let (line, requests) = &mut *self.state.lock();
        let now = *line;
        requests.push(request.split('?').next().unwrap().to_owned());
        if let Line::DownAfter(left) = now
            && is_write(request)
        {
            *line = if left > 1 { Line::DownAfter(left - 1) } else { Line::Down };
        }
        now
    }

    pub fn set(&self, line: Line) {
        self.state.lock().0 = line;
    }

    pub fn line(&self) -> Line {
        self.state.lock().0
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().1.clone()
    }

    pub fn count(&self, part: &str) -> usize {
        self.requests().iter().filter(|request| request.contains(part)).count()
    }

    pub fn writes(&self) -> Vec<String> {
        self.requests().into_iter().filter(|request| is_write(request)).collect()
    }

    pub fn reset(&self) {
        self.state.lock().1.clear();
    }
}

fn is_write(request: &str) -> bool {
    !request.starts_with("GET") && !request.contains("/partial-export") && !request.ends_with("/token")
}
