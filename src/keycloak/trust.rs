//! Whose TLS certificate is accepted.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Trust {
    /// The system's authorities.
    System,
    /// A certificate that is in `pem`, or one that an authority in it issued for the host that is
    /// called or for `public_host`. An instance is called at its Service, and certified for the public.
    Only { pem: String, public_host: Option<String> },
}

#[derive(Debug)]
struct Verifier {
    pinned: Vec<CertificateDer<'static>>,
    public_host: Option<ServerName<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

pub(super) fn only(pem: &str, public_host: Option<&str>) -> Result<ClientConfig, String> {
    let pinned: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(pinned.iter().cloned());
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto.clone()).build();
    let chains = chains.map_err(|_| "the Secret with its certificate holds none in PEM format")?;
    let public_host = public_host.and_then(|host| host.to_owned().try_into().ok());
    let verifier = Arc::new(Verifier { pinned, public_host, chains });
    let config = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
    Ok(config
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        called: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.contains(certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        let issued_for = |host| self.chains.verify_server_cert(certificate, intermediates, host, ocsp, now);
        issued_for(called).or_else(|error| self.public_host.as_ref().map_or(Err(error), issued_for))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
