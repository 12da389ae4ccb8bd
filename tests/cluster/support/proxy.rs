//! Stands between an operator and Keycloak or the API server, to count requests and to fail on demand.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::spawn;

use parking_lot::Mutex;

use super::{API, NODE};

#[derive(Clone, Copy, Default, PartialEq)]
#[allow(dead_code, reason = "only the soak tests use some")]
pub enum Line {
    #[default]
    Open,
    Down,
    /// Takes requests and never answers.
    Silent,
    /// Passes this many more writes, loses the response to the last, and is then down.
    DownAfter(usize),
    /// Passes this many more writes, loses the response to the last, and is then open.
    MuteAt(usize),
    /// Confirms the next write without passing it on, as if it were overwritten at once, and is then open.
    Swallow,
    /// Answers everything itself, with this status and body.
    Answer(u16, &'static str),
    /// Answers the requests that hold this text and whose paths end like that itself, with this status and body.
    AnswerAt(&'static str, &'static str, u16, &'static str),
    /// Takes the requests that hold this text, and never answers them.
    SilentAt(&'static str),
    /// Answers everything with 429, and asks for this many seconds.
    Busy(u8),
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
        let listener = TcpListener::bind((if upstream == API { "127.0.0.1" } else { NODE }, 0)).unwrap();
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
        let muted = Arc::new(AtomicBool::new(false));
        let is_muted = muted.clone();
        spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                if is_muted.load(Ordering::SeqCst) || to.write_all(&buffer[..length]).is_err() {
                    break;
                }
            }
            to.shutdown(Shutdown::Both)
        });
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = client.read(&mut buffer)? {
            let line = self.note(&buffer[..length]);
            muted.fetch_or(matches!(line, Line::MuteAt(1) | Line::DownAfter(1)), Ordering::SeqCst);
            match line {
                Line::Down => break,
                Line::Silent => {}
                Line::Busy(seconds) => {
                    write!(client, "HTTP/1.1 429 \r\nretry-after: {seconds}\r\ncontent-length: 0\r\n\r\n")?
                }
                Line::Swallow => client.write_all(b"HTTP/1.1 204 \r\nconnection: close\r\n\r\n")?,
                Line::Answer(status, body) => {
                    write!(
                        client,
                        "HTTP/1.1 {status} \r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
                        body.len()
                    )?;
                }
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
        *line = match now {
            Line::AnswerAt(part, end, status, body)
                if request.contains(part) && request.split('?').next().unwrap().ends_with(end) =>
            {
                return Line::Answer(status, body);
            }
            Line::SilentAt(part) if request.contains(part) => return Line::Silent,
            Line::AnswerAt(..) | Line::SilentAt(_) => return Line::Open,
            Line::DownAfter(_) | Line::MuteAt(_) | Line::Swallow if !is_write(request) => return Line::Open,
            Line::DownAfter(1) => Line::Down,
            Line::DownAfter(left) => Line::DownAfter(left - 1),
            Line::MuteAt(1) | Line::Swallow => Line::Open,
            Line::MuteAt(left) => Line::MuteAt(left - 1),
            lasting => lasting,
        };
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
    !request.starts_with("GET")
        && !request.contains("/partial-export")
        && !request.contains("dryRun")
        && !request.ends_with("/token")
}
