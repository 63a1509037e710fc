//! The explorer and the HTTP API of `linkwise serve`. It only converts requests and presents results: an
//! [`EditableSession`] does the work.
//!
//! One thread speaks HTTP. `guard` admits a request, `parameters` checks it against its entry in `endpoints`, which also
//! gives the OpenAPI description, and a handler in `api` passes it to a `lane`. Each kind of work has a lane with threads
//! of its own, so that no kind waits behind another.

mod api;
mod endpoints;
mod failure;
mod guard;
mod lane;
mod openapi;
mod page;
mod parameters;
mod reply;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::serve::ListenerExt;
use linkwise::edit::EditableSession;
use linkwise::message::Wording;

use guard::Guard;
pub use guard::Token;

/// What the explorer says about where it runs.
pub struct About {
    /// The name of the data.
    pub data_name: String,
    /// The name of the file that keeps the edits.
    pub edits_name: String,
    /// How to spell a setting that is no parameter of the API, and so is given when the server starts.
    pub wording: &'static (dyn Wording + Sync),
}

/// A port that has been taken. Requests wait there until the server [runs](Self::run).
pub struct Server {
    listener: TcpListener,
    token: Option<Token>,
}

impl Server {
    /// Whether other machines could reach this address, so that it needs a token.
    pub fn needs_token(address: SocketAddr) -> bool {
        !address.ip().to_canonical().is_loopback()
    }

    /// Listens. Fails without a token if the address [needs one](Self::needs_token).
    pub fn bind(address: SocketAddr, token: Option<Token>) -> io::Result<Self> {
        if token.is_none() && Self::needs_token(address) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "any address but loopback needs a token"));
        }
        Ok(Self { listener: TcpListener::bind(address)?, token })
    }

    /// Where a browser on this machine finds it.
    pub fn url(&self) -> io::Result<String> {
        let mut address = self.listener.local_addr()?;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Ok(format!("http://{address}"))
    }

    /// Answers requests until the process ends. Each lane has as many threads as the current `rayon` pool.
    pub fn run(self, session: EditableSession, about: About) -> io::Result<()> {
        let app = Arc::new(api::App::start(session, about)?);
        let guard = axum::middleware::from_fn_with_state(Arc::new(Guard::new(self.token)), guard::admit);
        let router = api::router(app).merge(page::router()).fallback(failure::no_such_path).layer(guard);
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await
        })
    }
}
