//! Errors as JSON, each with its status.

use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use linkwise::graph::Error as DataError;
use linkwise::message::{Call, Setting, Wording};
use linkwise::{Error, Message};
use serde_json::json;

use crate::endpoints;

#[derive(Clone)]
pub struct Failure {
    status: StatusCode,
    /// A fixed word, for programs.
    code: &'static str,
    message: Message,
}

/// Spells a setting as a parameter if it is one, and else as it is given when the server starts.
pub struct AsParameters(pub &'static (dyn Wording + Sync));

impl Wording for AsParameters {
    fn setting(&self, setting: &Setting) -> String {
        let mut parameters = endpoints::ALL.iter().flat_map(|endpoint| endpoint.parameters);
        match &setting.value {
            _ if !parameters.any(|parameter| parameter.name == setting.name) => self.0.setting(setting),
            Some(value) => format!("`{}={value}`", setting.name),
            None => format!("`{}`", setting.name),
        }
    }

    fn call(&self, call: &Call) -> String {
        self.0.call(call)
    }
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<Message>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<Message>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn internal(message: impl Into<Message>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }

    pub fn worded(self, wording: &AsParameters) -> Self {
        Self { message: self.message.worded(wording).into(), ..self }
    }

    pub fn to_json(&self) -> String {
        json!({ "error": self.message.to_string(), "code": self.code }).to_string()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Data(DataError::Unknown { .. }) => (StatusCode::NOT_FOUND, "unknown_name"),
            Error::Data(DataError::Ambiguous { .. }) => (StatusCode::BAD_REQUEST, "ambiguous_name"),
            Error::Data(DataError::Memory(_)) => (StatusCode::SERVICE_UNAVAILABLE, "no_memory"),
            Error::Data(DataError::Write { .. } | DataError::Input { .. }) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "not_saved")
            }
            Error::Settings(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Error::Unsuitable(_) | Error::Data(DataError::Invalid(_)) => {
                (StatusCode::UNPROCESSABLE_ENTITY, "unsuitable")
            }
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        Self::new(status, code, &error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, [(header::CONTENT_TYPE, "application/json")], self.to_json()).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

pub async fn no_such_path(uri: Uri) -> Failure {
    let problem = format!("there is nothing at {}; {} lists what there is", uri.path(), endpoints::OPENAPI.path);
    Failure::new(StatusCode::NOT_FOUND, "no_such_path", problem)
}

pub async fn wrong_method(uri: Uri) -> Failure {
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", format!("{} does not take this method", uri.path()))
}
