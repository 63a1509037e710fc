//! Who may ask, and what a browser may do with the answer.
//!
//! Any web page that the user visits can send requests to loopback, and by rebinding its own name can read the replies.
//! So without a token the `Host` must be loopback's, and with or without one no other site's page may use the API.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::endpoints;
use crate::failure::Failure;

const SHORTEST_TOKEN: usize = 16;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The secret that each request to the API must bear.
#[derive(Clone)]
pub struct Token(String);

impl FromStr for Token {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() < SHORTEST_TOKEN || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("a token is {SHORTEST_TOKEN} or more ASCII characters, without spaces"));
        }
        Ok(Self(text.to_owned()))
    }
}

pub struct Guard {
    token: Option<Token>,
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// The port may be any, since a tunnel changes it.
fn is_loopback(host: &str) -> bool {
    Authority::from_str(host).is_ok_and(|authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

fn is_from_another_site(headers: &HeaderMap, host: &str) -> bool {
    match header(headers, "sec-fetch-site") {
        // A proxy may have changed the host, so the browser's own word comes first.
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => header(headers, "origin")
            .is_some_and(|origin| origin.split_once("://").is_none_or(|(_, own)| !own.eq_ignore_ascii_case(host))),
    }
}

impl Guard {
    pub fn new(token: Option<Token>) -> Self {
        Self { token }
    }

    fn check(&self, request: &Request) -> Result<(), Failure> {
        let headers = request.headers();
        let host = header(headers, "host").unwrap_or_default();
        if self.token.is_none() && !is_loopback(host) {
            let problem = "without a token, this server answers only to localhost and loopback addresses";
            return Err(Failure::new(StatusCode::FORBIDDEN, "foreign_host", problem));
        }
        // The page's files hold no data, and a link to them may be followed from anywhere.
        if !request.uri().path().starts_with("/api/") {
            return Ok(());
        }
        if is_from_another_site(headers, host) {
            let problem = "pages from other origins may not use this server";
            return Err(Failure::new(StatusCode::FORBIDDEN, "foreign_origin", problem));
        }
        let Some(Token(token)) = self.token.as_ref().filter(|_| request.uri().path() != endpoints::HEALTH.path) else {
            return Ok(());
        };
        let given = header(headers, "authorization").and_then(|value| value.split_once(' '));
        let is_right = |(scheme, given): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer") && bool::from(given.as_bytes().ct_eq(token.as_bytes()))
        };
        if given.is_some_and(is_right) {
            return Ok(());
        }
        let problem = "this server needs its token, in the header `Authorization: Bearer TOKEN`";
        Err(Failure::new(StatusCode::UNAUTHORIZED, "no_token", problem))
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.check(&request) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
