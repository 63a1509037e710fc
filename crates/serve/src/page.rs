//! The explorer's files, which are part of the program.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embedded![
    "index.html",
    "icon.svg",
    "api.js",
    "app.js",
    "dom.js",
    "facts.js",
    "format.js",
    "parts.js",
    "picker.js",
    "drawings/paths.js",
    "drawings/schema.js",
    "styles/base.css",
    "styles/controls.css",
    "styles/drawings.css",
    "styles/layout.css",
    "styles/lists.css",
    "styles/narrow.css",
    "views/changes.js",
    "views/entity.js",
    "views/overview.js",
    "views/search.js",
    "views/why/index.js",
    "views/why/question.js",
    "views/why/reasons.js",
    "views/why/standing.js",
    "views/why/what-if.js",
    "views/worklist.js",
];

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

pub fn router() -> Router {
    let router = FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, media_type(name))], text)))
    });
    router.method_not_allowed_fallback(crate::failure::wrong_method)
}
