//! TLS as Puppet sites have it: a private authority, client certificates, and server certificates old enough to name
//! their host only in the common name.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;

use crate::config::puppetdb::PuppetDbConnection;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::text::file;

pub(super) fn config(connection: &PuppetDbConnection) -> Result<ClientConfig> {
    // Reading certificates takes time, and plain HTTP must work where they cannot be read.
    let none = PuppetDbConnection::default();
    let connection = if connection.urls.iter().any(|url| url.scheme() == "https") { connection } else { &none };

    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let given = connection.cacert.as_deref().map(certificates).transpose()?.unwrap_or_default();
    let verifier =
        Verifier { roots: roots(connection, &given)?, given, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .or_failed("cannot set up TLS")?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    match (&connection.cert, &connection.key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (None, Some(_)) => Err(Problem::usage("there is a key for PuppetDB but no certificate")
            .next(format!("Give {} too.", UserOption::Cert))),
        (Some(cert), key) => {
            let key = key.as_ref().unwrap_or(cert);
            builder.with_client_auth_cert(certificates(cert)?, private_key(key)?).map_err(|error| {
                Problem::usage(format!("cannot use {} with the key {}: {error}", cert.display(), key.display()))
                    .next("Give a certificate and a key that belong together.")
            })
        }
    }
}

fn roots(connection: &PuppetDbConnection, given: &[CertificateDer<'static>]) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    if connection.trusts_system_roots {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    if let Some(path) = &connection.cacert {
        for certificate in given {
            roots.add(certificate.clone()).or_usage(format!("cannot trust {}", path.display()))?;
        }
    }
    Ok(roots)
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(file::read(path)?.as_bytes()).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Problem::usage(format!("{} holds no certificate", path.display()))
            .next("Give a PEM file, with a BEGIN CERTIFICATE line.")
    })
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(file::read(path)?.as_bytes()).map_err(|_| {
        Problem::usage(format!("{} holds no usable private key", path.display()))
            .next(format!("Give {} a PEM file that has no passphrase.", UserOption::Key))
    })
}

pub(super) fn explain(error: &Error) -> Problem {
    use CertificateError as Fault;
    let (cause, step) = match error {
        Error::InvalidCertificate(Fault::UnknownIssuer | Fault::BadSignature) => (
            "its certificate is from an authority that is not trusted".into(),
            format!("Give {} the authority's certificate, usually Puppet's ssl/certs/ca.pem.", UserOption::Cacert),
        ),
        Error::InvalidCertificate(Fault::Other(fault)) if fault.to_string().contains("CaUsedAsEndEntity") => (
            "its certificate is self-signed, and is not trusted".into(),
            format!("Give {} that certificate itself.", UserOption::Cacert),
        ),
        Error::InvalidCertificate(fault @ (Fault::NotValidForName | Fault::NotValidForNameContext { .. })) => (
            format!("its certificate is for another name: {fault}"),
            "Use the certificate's name in the address.".into(),
        ),
        Error::InvalidCertificate(fault) => (
            format!("its certificate cannot be accepted: {fault}"),
            "Check this machine's clock, or have the server's certificate renewed.".into(),
        ),
        Error::AlertReceived(alert) => (
            format!("the server ended the TLS handshake ({alert:?})"),
            format!(
                "Give {} and {} a current client certificate that the server's authority signed.",
                UserOption::Cert,
                UserOption::Key
            ),
        ),
        other => (
            format!("TLS failed: {other}"),
            "Check that this port speaks HTTPS; PuppetDB's 8080 is plain http://.".into(),
        ),
    };
    Problem::failed(cause).next(step)
}

/// rustls's own checks, except that a certificate with no subjectAltName is matched by its common name, as OpenSSL and
/// so Puppet itself do. They also take a server's own certificate, if that is what was given as the authority.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    given: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all) {
            // rustls refuses it for calling itself an authority, as `openssl req -x509` has it do.
            Err(_) if self.given.contains(certificate) => check_dates(certificate, now)?,
            verdict => verdict?,
        }
        verify_server_name(&parsed, name).or_else(|mismatch| match sole_common_name(certificate) {
            Some(common) if common.eq_ignore_ascii_case(&name.to_str()) => Ok(()),
            Some(common) => {
                let expected = name.to_owned();
                let presented = vec![common];
                Err(CertificateError::NotValidForNameContext { expected, presented }.into())
            }
            None => Err(mismatch),
        })?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(der: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let certificate = x509_cert::Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?;
    let validity = certificate.tbs_certificate().validity();
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The common name, if the certificate has no other names.
fn sole_common_name(der: &[u8]) -> Option<String> {
    let certificate = x509_cert::Certificate::from_der(der).ok()?;
    let body = certificate.tbs_certificate();
    if body.get_extension::<SubjectAltName>().ok()?.is_some() {
        return None;
    }
    body.subject().common_name().ok()?.map(String::from)
}
