//! A request's parameters and body, checked against its endpoint.

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use linkwise::Side;
use serde::de::DeserializeOwned;

use crate::endpoints::{Endpoint, Kind, MOST_BODY_BYTES, MOST_ROWS, Parameter};
use crate::failure::Failure;

pub struct Parameters {
    endpoint: &'static Endpoint,
    given: Vec<(&'static str, String)>,
    body: Bytes,
}

fn switch(value: &str) -> Option<bool> {
    match value {
        "" | "true" | "True" | "1" => Some(true),
        "false" | "False" | "0" => Some(false),
        _ => None,
    }
}

fn check(Parameter { name, kind, .. }: &Parameter, value: &str) -> Result<(), Failure> {
    let wanted = match *kind {
        Kind::Switch if switch(value).is_none() => "true or false".to_owned(),
        Kind::OneOf(words) if !words.contains(&value) => format!("one of {}", words.join(", ")),
        Kind::Count { least, most, .. } if !value.parse().is_ok_and(|count| (least..=most).contains(&count)) => {
            format!("a whole number from {least} to {most}")
        }
        _ => return Ok(()),
    };
    Err(Failure::bad_request(format!("`{name}` must be {wanted}, not {value:?}")))
}

async fn read_body(request: Request) -> Result<Bytes, Failure> {
    let media_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.and_then(|value| value.split(';').next()).unwrap_or_default();
    // A form on another site cannot send this type.
    if !media_type.trim().eq_ignore_ascii_case("application/json") {
        let problem = "send JSON, with the header `Content-Type: application/json`";
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json", problem));
    }
    to_bytes(request.into_body(), MOST_BODY_BYTES).await.map_err(|_| too_large(MOST_BODY_BYTES, "bytes"))
}

fn too_large(most: usize, unit: &str) -> Failure {
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format!("a request may have at most {most} {unit}"))
}

/// A JSON list of limited length. `what` is where it was given.
pub fn parse_list<T: DeserializeOwned>(json: &[u8], what: &str) -> Result<Vec<T>, Failure> {
    let list: Vec<T> = serde_json::from_slice(json)
        .map_err(|error| Failure::bad_request(format!("{what} is not the JSON list that is needed: {error}")))?;
    if list.len() > MOST_ROWS { Err(too_large(MOST_ROWS, "items")) } else { Ok(list) }
}

impl Parameters {
    pub async fn read(endpoint: &'static Endpoint, request: Request) -> Result<Self, Failure> {
        let mut own = Self { endpoint, given: Vec::new(), body: Bytes::new() };
        for (name, value) in form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()) {
            // The command's spelling is welcome too.
            let parameter = own.declared(&name.replace('-', "_")).ok_or_else(|| own.unknown(&name))?;
            if parameter.kind != Kind::Repeated && own.text(parameter.name).is_some() {
                return Err(Failure::bad_request(format!("`{name}` is given more than once")));
            }
            check(parameter, &value)?;
            own.given.push((parameter.name, value.into_owned()));
        }
        let is_missing = |one: &&Parameter| one.kind == Kind::Required && own.text(one.name).is_none();
        if let Some(missing) = endpoint.parameters.iter().find(is_missing) {
            return Err(Failure::bad_request(format!("`{}` is missing", missing.name)));
        }
        if endpoint.body.is_some() {
            own.body = read_body(request).await?;
        }
        Ok(own)
    }

    fn declared(&self, name: &str) -> Option<&'static Parameter> {
        self.endpoint.parameters.iter().find(|parameter| parameter.name == name)
    }

    fn unknown(&self, name: &str) -> Failure {
        let known: Vec<_> = self.endpoint.parameters.iter().map(|parameter| parameter.name).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Failure::bad_request(format!("{name:?} is no parameter of {}, which takes {known}", self.endpoint.path))
    }

    fn kind(&self, name: &str) -> Kind {
        self.declared(name).expect("a handler reads only its endpoint's parameters").kind
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(own, _)| *own == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// One that is required, or is one of some words.
    pub fn word(&self, name: &str) -> &str {
        let default = if let Kind::OneOf(words) = self.kind(name) { words[0] } else { "" };
        self.text(name).unwrap_or(default)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name).and_then(switch).unwrap_or(false)
    }

    pub fn optional_count(&self, name: &str) -> Option<usize> {
        let default = if let Kind::Count { default, .. } = self.kind(name) { default } else { None };
        self.text(name).and_then(|text| text.parse().ok()).or(default)
    }

    pub fn count(&self, name: &str) -> usize {
        self.optional_count(name).expect("this count has a default")
    }

    pub fn side(&self) -> Side {
        if self.word("side") == "head" { Side::Head } else { Side::Tail }
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<Vec<T>, Failure> {
        parse_list(&self.body, "the body")
    }

    /// The path and all parameters but some, which is equal for requests that differ only in those.
    pub fn apart_from(&self, names: &[&str]) -> String {
        let mut rest: Vec<_> = self.given.iter().filter(|(name, _)| !names.contains(name)).collect();
        rest.sort();
        format!("{} {rest:?}", self.endpoint.path)
    }
}
