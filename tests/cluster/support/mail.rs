//! Just enough SMTP to learn which password Keycloak logs in with.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::NODE;

pub struct Mail {
    pub port: u16,
    pub passwords: Receiver<String>,
}

impl Mail {
    pub fn start() -> Self {
        let listener = TcpListener::bind((NODE, 0)).unwrap();
        let ((sender, passwords), port) = (channel(), listener.local_addr().unwrap().port());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
                let mut say = |reply: &str| drop(write!(stream, "{reply}\r\n"));
                say("220 ready");
                while let Some(line) = lines.next() {
                    if let Some(login) = line.strip_prefix("AUTH PLAIN ") {
                        let login = String::from_utf8(BASE64_STANDARD.decode(login).unwrap()).unwrap();
                        sender.send(login.rsplit('\0').next().unwrap().to_owned()).unwrap();
                        say("235 welcome");
                    } else if line == "DATA" {
                        say("354 go on");
                        lines.find(|line| line == ".");
                        say("250 taken");
                    } else {
                        say(if line.starts_with("EHLO") { "250-hello\r\n250 AUTH PLAIN" } else { "250 ok" });
                    }
                }
            }
        });
        Self { port, passwords }
    }
}
