//! The certificate authorities that the server trusts.

use std::path::PathBuf;

use anyhow::Result;
use walkdir::WalkDir;

use super::connection::option;
use super::install::{AUTHORITIES, INSTALL_DIRECTORY};

pub const SYSTEM_AUTHORITIES: &str = "/etc/ssl/certs/ca-certificates.crt";
const TRUSTSTORES: &str = "/opt/keycloak/conf/truststores";

/// Those of its PEM trust stores and the public ones, as PEM.
pub fn all() -> String {
    let (named, installed) = (option("TRUSTSTORE_PATHS"), format!("{INSTALL_DIRECTORY}/{AUTHORITIES}"));
    let places = named.iter().flat_map(|paths| paths.split(',')).chain([TRUSTSTORES, &installed, SYSTEM_AUTHORITIES]);
    let files = places.flat_map(WalkDir::new).flatten().filter_map(|entry| std::fs::read(entry.path()).ok());
    let blocks = files.filter_map(|file| pem::parse_many(file).ok()).flatten();
    pem::encode_many(&blocks.filter(|block| block.tag() == "CERTIFICATE").collect::<Vec<_>>())
}

/// A file with those that it trusts for its database.
pub fn for_database() -> Result<String> {
    if let Some(own) = option("DB_TLS_TRUST_STORE_FILE") {
        return Ok(own);
    }
    let file: PathBuf = tempfile::NamedTempFile::new()?.keep()?.1;
    std::fs::write(&file, all())?;
    Ok(file.display().to_string())
}
