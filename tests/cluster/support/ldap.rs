//! A directory with one person in it: `lena`, whose password is `from-ldap`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use super::*;

const PEOPLE: &str = "dn: dc=example\nobjectClass: domain\n\n\
    dn: uid=lena,dc=example\nobjectClass: inetOrgPerson\ncn: Lena\nsn: Test\nmail: lena@example.com\nuserPassword: from-ldap\n";

pub struct Ldap {
    pub url: String,
    server: Child,
}

impl Ldap {
    /// The admin is `cn=admin,dc=example`. Nobody else may search.
    pub fn start(password: &str) -> Self {
        let address = TcpListener::bind((NODE, 0)).unwrap().local_addr().unwrap();
        let (url, home) = (format!("ldap://{address}"), format!("{}/ldap-{}", *CLUSTER_STATE, address.port()));
        let schemas = ["core", "cosine", "inetorgperson"]
            .map(|name| format!("include /etc/ldap/schema/{name}.schema\n"))
            .concat();
        let database =
            format!("database mdb\ndirectory {home}\nsuffix dc=example\nrootdn cn=admin,dc=example\nrootpw {password}");
        let config = format!("{home}/slapd.conf");
        std::fs::create_dir_all(&home).unwrap();
        std::fs::write(&config, format!("{schemas}moduleload back_mdb\n{database}\naccess to * by * auth\n")).unwrap();
        try_run("/usr/sbin/slapadd", &["-f", &config], PEOPLE).unwrap();
        let server = Command::new("/usr/sbin/slapd").args(["-d", "0", "-f", &config, "-h", &url]).spawn().unwrap();
        until("the directory answers", || TcpStream::connect(address).is_ok());
        Self { url, server }
    }
}

impl Drop for Ldap {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
