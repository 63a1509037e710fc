use anyhow::{Result, ensure};
use linkwise::selftest::{Check, selftest};
use serde_json::json;

use crate::args::Global;
use crate::output::{print, print_json, table};

/// Check this machine's scores and gradients against stored values
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise selftest --device cuda")]
pub struct Selftest {}

impl Selftest {
    pub fn run(self, global: &Global) -> Result<()> {
        let device = global.device()?;
        let checks = selftest(device)?;
        let failed = checks.iter().filter(|check| !check.passed).count();
        if global.json {
            print_json(&json!({ "device": device.to_string(), "passed": failed == 0, "checks": checks }))?;
        } else {
            let row = |Check { case, what, error, passed, .. }: &Check| {
                vec![
                    case.clone(),
                    what.to_string(),
                    format!("{error:.0e}"),
                    if *passed { "ok" } else { "FAILED" }.into(),
                ]
            };
            print(table(&["model", "check", "error", "result"], checks.iter().map(row), |_| false))?;
            print(format_args!("{} of {} checks passed on {device}", checks.len() - failed, checks.len()))?;
        }
        ensure!(failed == 0, "{device} computes wrong values: do not rely on its results");
        Ok(())
    }
}
