//! Encryption with age.

#![expect(deprecated, reason = "X25519 is the kind of key that age-keygen makes by default")]

use std::io::{Cursor, Read, Write};

use age::{DecryptError, Decryptor, Encryptor, Identity, IdentityFile, Recipient, pq, x25519};
use anyhow::{Context, Result, anyhow};

use super::Fill;

/// Holds the contents of an identity file.
pub const IDENTITY_VARIABLE: &str = "AGE_IDENTITY";

const POST_QUANTUM: &str = "age1pq1";

pub struct Encryption {
    recipients: Vec<Box<dyn Recipient>>,
    identities: Vec<Box<dyn Identity + Send + Sync>>,
    /// Without an identity in the spec, this lets a pod verify what it has written. It goes with the pod.
    temporary: Option<Box<dyn Identity>>,
}

impl Encryption {
    pub fn new(recipients: &[String]) -> Result<Self> {
        let is_post_quantum = recipients.iter().any(|text| text.starts_with(POST_QUANTUM));
        let mut recipients: Vec<_> = recipients.iter().map(|text| parse(text)).collect::<Result<_>>()?;
        let identities = match std::env::var(IDENTITY_VARIABLE) {
            Ok(text) => {
                let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines().map(str::trim)).join("\n");
                let file = IdentityFile::from_buffer(lines.as_bytes());
                file.context("encryption.identitySecretRef does not hold what age-keygen writes")?.into_identities()?
            }
            Err(_) => Vec::new(),
        };
        let (temporary, public) =
            (identities.is_empty() && !recipients.is_empty()).then(|| generate(is_post_quantum)).unzip();
        recipients.extend(public);
        Ok(Self { recipients, identities, temporary })
    }

    pub fn has_identity(&self) -> bool {
        !self.identities.is_empty()
    }

    pub fn check_identity(&self) -> Result<()> {
        if self.recipients.is_empty() {
            return Ok(());
        }
        let mut sample = Vec::new();
        self.encrypt(&mut sample, &mut |_| Ok(()))?;
        let read = self.decrypt(Box::new(Cursor::new(sample)));
        read.map(drop)
            .map_err(|_| anyhow!("the identity in encryption.identitySecretRef belongs to none of the recipients"))
    }

    /// With no recipients, `fill` writes straight to `to`.
    pub fn encrypt(&self, to: &mut dyn Write, fill: Fill) -> Result<()> {
        if self.recipients.is_empty() {
            return fill(to);
        }
        let recipients = self.recipients.iter().map(|recipient| &**recipient);
        let mut plain = Encryptor::with_recipients(recipients)?.wrap_output(to)?;
        fill(&mut plain)?;
        Ok(plain.finish().map(drop)?)
    }

    pub fn decrypt(&self, from: Box<dyn Read>) -> Result<Box<dyn Read>> {
        let own = self.identities.iter().map(|identity| &**identity as &dyn Identity);
        match Decryptor::new(from)?.decrypt(own.chain(self.temporary.as_deref())) {
            Ok(plain) => Ok(Box::new(plain)),
            Err(DecryptError::NoMatchingKeys) => Err(anyhow!(
                "it is encrypted for another key. Name that key in spec.backup.encryption.identitySecretRef"
            )),
            Err(error) => Err(error.into()),
        }
    }
}

fn parse(text: &str) -> Result<Box<dyn Recipient>> {
    let invalid = |why| anyhow!("{text:.70} is not an age recipient: {why}");
    Ok(if text.starts_with(POST_QUANTUM) {
        Box::new(text.parse::<pq::Recipient>().map_err(invalid)?)
    } else {
        Box::new(text.parse::<x25519::Recipient>().map_err(invalid)?)
    })
}

/// age does not mix the two kinds of key in one file.
fn generate(is_post_quantum: bool) -> (Box<dyn Identity>, Box<dyn Recipient>) {
    if is_post_quantum {
        let identity = pq::Identity::generate();
        let public = identity.to_public();
        (Box::new(identity), Box::new(public))
    } else {
        let identity = x25519::Identity::generate();
        let public = identity.to_public();
        (Box::new(identity), Box::new(public))
    }
}
