//! Which servers are trusted, and which certificate we present.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::base::runtime;
use crate::source::failure;
use crate::source::reference::Tls;
use crate::{Error, Result};

#[derive(Debug)]
enum Trust {
    Anything,
    /// Reading the system's roots takes milliseconds, so it waits for the first handshake.
    System(OnceLock<Result<rustls_platform_verifier::Verifier, rustls::Error>>),
    File(Arc<WebPkiServerVerifier>, Vec<CertificateDer<'static>>),
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    provider: Arc<CryptoProvider>,
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&read(path)?).flatten().collect();
    if found.is_empty() {
        return Err(Error::input(format!("{} holds no PEM certificate", path.display())));
    }
    Ok(found)
}

pub(super) fn config(settings: &Tls) -> Result<ClientConfig> {
    let provider = runtime::crypto_provider();
    let trust = match &settings.ca_file {
        _ if settings.insecure => Trust::Anything,
        None => Trust::System(OnceLock::new()),
        Some(path) => {
            let trusted = certificates(path)?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            let verifier =
                WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
            let unusable = |_| Error::input(format!("{} holds no usable certificate", path.display()));
            Trust::File(verifier.map_err(unusable)?, trusted)
        }
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|cause| failure(format!("cannot set up TLS: {cause}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { trust, provider: provider.clone() }));
    let mut config = match (&settings.cert_file, &settings.key_file) {
        (Some(certificate), Some(key)) => {
            let signer = (PrivateKeyDer::from_pem_slice(&read(key)?).ok())
                .and_then(|key| provider.key_provider.load_private_key(key).ok())
                .ok_or_else(|| Error::input(format!("{} holds no usable PEM private key", key.display())))?;
            let identity = CertifiedKey::new(certificates(certificate)?, signer);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

/// What the user can do about a failed handshake.
pub(super) fn hint(error: &rustls::Error) -> Option<&'static str> {
    match error {
        rustls::Error::InvalidCertificate(_) => Some("name the authority that signed it with --ca-file"),
        rustls::Error::InvalidMessage(_) => {
            Some("the server does not speak TLS; use an http:// URL, or --plain-http for a registry")
        }
        rustls::Error::AlertReceived(
            AlertDescription::CertificateRequired | AlertDescription::BadCertificate,
        ) => Some("the server wants a client certificate; give --cert-file and --key-file"),
        _ => None,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.trust {
            Trust::Anything => Ok(ServerCertVerified::assertion()),
            Trust::System(roots) => {
                let roots =
                    roots.get_or_init(|| rustls_platform_verifier::Verifier::new(self.provider.clone()));
                roots.as_ref().map_err(Clone::clone)?.verify_server_cert(leaf, chain, name, ocsp, now)
            }
            Trust::File(verifier, trusted) => match verifier.verify_server_cert(leaf, chain, name, ocsp, now)
            {
                // Go accepts a server whose own certificate is in the file, as `openssl req -x509` makes
                // them. webpki faults it as an authority or for its issuer, after checking its dates.
                Err(rustls::Error::InvalidCertificate(
                    CertificateError::Other(_) | CertificateError::UnknownIssuer,
                )) if trusted.iter().any(|certificate| certificate == leaf) => {
                    rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                    Ok(ServerCertVerified::assertion())
                }
                outcome => outcome,
            },
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if matches!(self.trust, Trust::Anything) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(
            message,
            leaf,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if matches!(self.trust, Trust::Anything) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(
            message,
            leaf,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
