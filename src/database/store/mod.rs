//! Where backups are kept: a directory or a bucket, with or without encryption.

mod bucket;
mod directory;
mod encryption;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::bucket::Bucket;
use self::directory::Directory;
use self::encryption::Encryption;
pub use self::encryption::IDENTITY_VARIABLE;
use crate::api::backup::Retention;

pub const ENCRYPTED: &str = ".age";
/// Ends the name of a file that is still being written.
pub const PARTIAL: &str = ".partial";

/// What the spec says of one place.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Destination {
    /// A directory, or the URL of a bucket.
    pub location: String,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub recipients: Vec<String>,
    pub retention: Option<Retention>,
    /// It gets the scheduled backups, besides those of a full stop.
    pub is_scheduled: bool,
}

pub struct File {
    pub name: String,
    pub size: u64,
    pub modified: Timestamp,
}

pub type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<()>;

pub trait Place {
    fn list(&self) -> Result<Vec<File>>;
    fn read(&self, name: &str) -> Result<Box<dyn Read>>;
    /// The file only gets its name once `fill` has succeeded and all is stored.
    fn write(&self, name: &str, fill: Fill) -> Result<()>;
    fn remove(&self, name: &str) -> Result<()>;
}

pub struct Store {
    pub destination: Destination,
    pub place: Box<dyn Place>,
    encryption: Encryption,
}

/// One file of a backup.
#[derive(Clone, Deserialize, Serialize)]
pub struct Part {
    pub name: String,
    /// Of its contents before encryption.
    pub sha256: Option<String>,
}

impl Store {
    pub fn open(destination: Destination) -> Result<Self> {
        let place: Box<dyn Place> = match &destination.location {
            url if url.contains("://") => {
                Box::new(Bucket::open(&destination).with_context(|| format!("cannot use {url}"))?)
            }
            path => Box::new(Directory(PathBuf::from(path))),
        };
        Ok(Self { encryption: Encryption::new(&destination.recipients)?, destination, place })
    }

    /// Fails if the identity of the spec could not read what is written now.
    pub fn check_identity(&self) -> Result<()> {
        self.encryption.check_identity()
    }

    pub fn can_read(&self, part: &Part) -> bool {
        !part.name.ends_with(ENCRYPTED) || self.encryption.has_identity()
    }

    pub fn upload(&self, name: &str, fill: Fill) -> Result<Part> {
        let name = format!("{name}{}", if self.destination.recipients.is_empty() { "" } else { ENCRYPTED });
        let mut sha256 = None;
        let written = self.place.write(&name, &mut |file| {
            self.encryption.encrypt(file, &mut |plain| {
                let mut hashing = Hashing(Sha256::new(), plain);
                fill(&mut hashing)?;
                sha256 = Some(hex::encode(hashing.0.finalize()));
                Ok(())
            })
        });
        written.with_context(|| format!("cannot write {name} to {}", self.destination.location))?;
        Ok(Part { name, sha256 })
    }

    /// Returns the decrypted file.
    pub fn download(&self, part: &Part, directory: &Path) -> Result<PathBuf> {
        let (path, mut stored) = (directory.join(&part.name), self.place.read(&part.name)?);
        if part.name.ends_with(ENCRYPTED) {
            stored = self.encryption.decrypt(stored)?;
        }
        let mut hashing = Hashing(Sha256::new(), &mut std::fs::File::create(&path)?);
        io::copy(&mut stored, &mut hashing).with_context(|| format!("cannot read {}", part.name))?;
        let found = hex::encode(hashing.0.finalize());
        anyhow::ensure!(
            part.sha256.as_ref().is_none_or(|it| *it == found),
            "{} is damaged: its checksum differs",
            part.name
        );
        Ok(path)
    }
}

struct Hashing<'a>(Sha256, &'a mut dyn Write);

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes).inspect(|&written| self.0.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
