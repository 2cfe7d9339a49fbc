//! TLS for the HTTP clients. Kafka's client has its own.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::files;

/// Which servers to believe.
#[derive(Clone, Debug)]
pub(crate) enum Trust {
    /// Those that one of these certificates has signed for their name, and those that show one of them. A
    /// self-signed certificate as `openssl` makes it passes only in the second way, being marked as an authority.
    Certificates(Arc<[CertificateDer<'static>]>, Arc<RootCertStore>),
    Anyone,
}

impl Trust {
    /// The system's authorities, or those in `SSL_CERT_FILE`.
    pub(crate) fn system() -> Self {
        Self::of(rustls_native_certs::load_native_certs().certs)
    }

    pub(crate) fn read(path: &str) -> Result<Self> {
        let text = std::fs::read(path)?;
        let certificates = CertificateDer::pem_slice_iter(files::without_bom_bytes(&text));
        // The cause may quote a line, and the file may be a key.
        let certificates = certificates.collect::<Result<Vec<_>, _>>().map_err(|_| anyhow!("it is not valid PEM"))?;
        ensure!(!certificates.is_empty(), "it holds no certificate in PEM");
        Ok(Self::of(certificates))
    }

    fn of(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self::Certificates(certificates.into(), roots.into())
    }
}

/// With `trust` it takes only `https` addresses, and without it only `http` ones work.
pub(crate) fn connector(mut plain: HttpConnector, trust: Option<Trust>) -> HttpsConnector<HttpConnector> {
    plain.enforce_http(trust.is_none());
    let is_secure = trust.is_some();
    #[allow(deprecated, reason = "it lacks only post-quantum algorithms, and the other provider is slow to build")]
    let provider = ring::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { trust: trust.unwrap_or_else(|| Trust::of(Vec::new())), algorithms };
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    let mut connector = HttpsConnector::from((plain, config));
    if is_secure {
        connector.enforce_https();
    }
    connector
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Trust::Certificates(known, roots) = &self.trust
            && !known.contains(own)
        {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, roots, intermediates, now, self.algorithms.all)?;
            verify_server_name(&own, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
