//! Getting one file over HTTP, with the user's proxy and certificates. Each error says what to do about it.

use std::env;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use linkwise_graph::message::{Message, message, setting};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// No listed file comes near this, so a longer answer is the wrong one.
const MOST_BYTES: u64 = 512 << 20;
/// How long a server may be silent, at any stage. A slow download may take as long as it likes.
const PATIENCE: Duration = Duration::from_secs(30);
const CERTIFICATE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// Tells `progress` the bytes so far and, if the server says, their total.
pub(super) fn get(address: &str, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<Vec<u8>, Message> {
    let is_secure = address.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
    let agent = Agent::config_builder()
        .tls_config(tls(is_secure)?)
        .proxy(proxy(is_secure)?)
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .timeout_per_write(Some(PATIENCE))
        .build()
        .new_agent();
    receive(&agent, address, progress).map_err(describe)
}

fn receive(agent: &Agent, address: &str, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<Vec<u8>, ureq::Error> {
    let mut response = agent.get(address).call()?;
    let (total, mut bytes) = (response.body().content_length(), Vec::new());
    let mut reader = response.body_mut().with_config().limit(MOST_BYTES).reader();
    while io::copy(&mut reader.by_ref().take(1 << 16), &mut bytes)? > 0 {
        progress(bytes.len() as u64, total);
    }
    Ok(bytes)
}

fn describe(error: ureq::Error) -> Message {
    let tls_error = match &error {
        ureq::Error::Rustls(cause) => Some(cause),
        ureq::Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    if let Some(cause @ rustls::Error::InvalidCertificate(_)) = tls_error {
        message!("{cause}; if your network has an authority of its own, name its certificate in SSL_CERT_FILE")
    } else if matches!(error, ureq::Error::Timeout(_)) {
        let seconds = PATIENCE.as_secs();
        message!("nothing came for {seconds} seconds; try again, or give ", setting("mirror"))
    } else {
        message!("{error}; try again, or give ", setting("mirror"))
    }
}

/// Trusts the system's authorities, or those that the variables name. Mozilla's are added for systems that have none.
fn tls(is_needed: bool) -> Result<TlsConfig, String> {
    let own = rustls_native_certs::load_native_certs();
    let named = CERTIFICATE_VARIABLES.into_iter().find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
    if let Some(name) = named.filter(|_| is_needed && own.certs.is_empty()) {
        let cause = own.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        return Err(format!("{name} leads to no certificate in PEM format{cause}; correct it or unset it"));
    }
    let roots = own.certs.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let config =
        TlsConfig::builder().root_certs(RootCerts::from(roots.map(|der| Certificate::from_der(der).to_owned())));
    #[expect(
        deprecated,
        reason = "ring builds far sooner, and public files with known checksums need no post-quantum keys"
    )]
    Ok(config.unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider())).build())
}

/// A variable that is set and not empty, under its name in lower case or else in upper case.
fn variable(name: &str) -> Option<String> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()))
}

/// The proxy for the address's own scheme comes first. One that cannot be used is an error, and never passed over.
fn proxy(is_secure: bool) -> Result<Option<Proxy>, String> {
    let names =
        if is_secure { ["https_proxy", "all_proxy", "http_proxy"] } else { ["http_proxy", "all_proxy", "https_proxy"] };
    let Some((name, address)) = names.into_iter().find_map(|name| Some((name, variable(name)?))) else {
        return Ok(None);
    };
    // The address may hold a password, so it is not shown.
    let refusal = |_| format!("{name} is not the address of an HTTP or SOCKS proxy; correct it or unset it");
    with_exceptions(&address, &variable("no_proxy").unwrap_or_default()).map(Some).map_err(refusal)
}

/// A proxy that is not used for the listed hosts and their subdomains.
fn with_exceptions(address: &str, exceptions: &str) -> Result<Proxy, ureq::Error> {
    let plain = Proxy::new(address)?;
    let mut proxy = Proxy::builder(plain.protocol()).host(plain.host()).port(plain.port());
    if let Some(username) = plain.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = plain.password() {
        proxy = proxy.password(password);
    }
    for host in exceptions.split(',').map(str::trim).filter(|host| !host.is_empty()) {
        proxy = proxy.no_proxy(host).no_proxy(&format!(".{host}"));
    }
    proxy.build()
}
