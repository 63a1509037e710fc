use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result};
use linkwise::edit::EditableSession;
use linkwise::named::data_name;
use linkwise_serve::{About, Server, Token};

use crate::args::{DataArg, Global, ModelArg, usage};
use crate::output::{note, print, tell};
use crate::progress::watching;
use crate::wording::Flags;

const USUAL_PORT: u16 = 8642;
/// An argument would show in the list of processes.
const TOKEN_VARIABLE: &str = "LINKWISE_TOKEN";

/// Explore the predictions in a browser, and give them to applications as JSON over HTTP
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise serve facts.model facts.tsv
  LINKWISE_TOKEN=$(openssl rand -hex 16) linkwise serve facts.model facts.tsv --host 0.0.0.0 --port 8080")]
pub struct Serve {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The address to listen on. Any but loopback needs a token, in the environment variable LINKWISE_TOKEN
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 picks a free one [default: 8642, or a free one if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// The file that keeps edits and decisions, which is replayed on start [default: DATA.edits.jsonl]
    #[arg(long, value_name = "FILE")]
    edits: Option<PathBuf>,
}

fn token() -> Result<Option<Token>> {
    let given = std::env::var_os(TOKEN_VARIABLE).map(|text| text.to_string_lossy().parse::<Token>());
    given.transpose().map_err(|problem| usage(format!("{TOKEN_VARIABLE}: {problem}")))
}

impl Serve {
    fn address(&self) -> Result<SocketAddr> {
        let place = (self.host.trim_matches(['[', ']']), self.port.unwrap_or(USUAL_PORT));
        let found = place.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        found.ok_or_else(|| usage(format!("--host {:?} is no address or known name", self.host)))
    }

    fn listen(&self) -> Result<Server> {
        let address = self.address()?;
        let token = token()?;
        if token.is_none() && Server::needs_token(address) {
            let host = &self.host;
            return Err(usage(format!("other machines can reach --host {host}: set {TOKEN_VARIABLE} to a secret")));
        }
        let bound = match Server::bind(address, token.clone()) {
            Err(error) if error.kind() == ErrorKind::AddrInUse && self.port.is_none() => {
                Server::bind(SocketAddr::new(address.ip(), 0), token)
            }
            other => other,
        };
        bound.with_context(|| format!("cannot listen on {address}"))
    }

    pub fn run(self, global: &Global) -> Result<()> {
        let server = self.listen()?;
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let edits = self.edits.clone().or_else(|| EditableSession::usual_file(&self.data.data));
        let edits =
            edits.ok_or_else(|| usage("DATA is a pipe, so its edits have no place beside it: give --edits FILE"))?;
        let session = EditableSession::open(&model, data, Some(&edits), &mut watching("encoding"))?;
        session.notes().iter().chain(session.snapshot().session().prediction_notes()).for_each(note);
        let url = server.url()?;
        print(if global.json { serde_json::json!({ "url": url }).to_string() } else { url })?;
        tell(format_args!("edits and decisions are kept in {}; Ctrl-C stops the server", edits.display()));
        let about = About { data_name: data_name(&self.data.data), edits_name: data_name(&edits), wording: &Flags };
        Ok(server.run(session, about)?)
    }
}
