use anyhow::Result;
use indicatif::HumanBytes;
use linkwise::download::{self, cache_folder};
use serde_json::{Value, json};

use crate::args::Global;
use crate::output::{print, print_json, table, tell};
use crate::progress::Status;

/// Get a published checkpoint, text encoder or data set into the cache, and print its path. No other command uses the network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise download ultra_4g
  linkwise eval ultra_4g \"$(linkwise download fb237_v1)\"

The cache is the folder that LINKWISE_CACHE names, or else linkwise in your cache folder.")]
pub struct Download {
    /// What to get. Without it, the names are listed
    name: Option<String>,
    /// The server to get it from [default: GitHub's, or for a text encoder the Hugging Face hub]
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
}

fn list(global: &Global) -> Result<()> {
    let all = download::Download::all().into_iter();
    if global.json {
        return Ok(print_json(
            &all.map(|item| json!({ "name": item.name, "credit": item.credit })).collect::<Value>(),
        )?);
    }
    Ok(print(table(&["name", "credit"], all.map(|item| vec![item.name, item.credit]), |_| false))?)
}

impl Download {
    pub fn run(self, global: &Global) -> Result<()> {
        let Some(name) = &self.name else { return list(global) };
        let (item, mut status) = (download::Download::named(name)?, Status::new());
        let path = item.fetch(
            self.mirror.as_deref().unwrap_or(item.origin()),
            &cache_folder()?,
            &mut move |file, done, total| {
                let total = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
                status.update(|| format!("{file}: {}{total}", HumanBytes(done)));
            },
        )?;
        if global.json {
            return Ok(print_json(
                &json!({ "name": item.name, "path": path.to_string_lossy(), "credit": item.credit }),
            )?);
        }
        tell(&item.credit);
        Ok(print(path.display())?)
    }
}
