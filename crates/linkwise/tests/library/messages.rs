//! The libraries name settings and jobs as data, and leave their spelling to the front ends.

use std::path::{Path, PathBuf};

use linkwise::message::{Setting, setting};
use linkwise::train::{Start, Trainer};
use linkwise::{Error, GpuError, Settings, families};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn names_flag_or_command(line: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_lowercase() || c == '{');
    line.split("--").skip(1).any(starts_name) || line.contains("`linkwise ")
}

#[test]
fn no_library_names_a_flag_or_a_command() {
    assert!(names_flag_or_command("pass --seed") && names_flag_or_command("--{name}"));
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut offences = Vec::new();
    let files = ["graph", "cuda", "text", "linkwise"].map(|name| files_under(&crates.join(name).join("src"))).concat();
    for path in files.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let source = std::fs::read_to_string(&path).unwrap();
        // Comments may, since the settings' own are the command's help.
        let code = source.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        let naming = code.filter(|line| names_flag_or_command(line));
        offences.extend(naming.map(|line| format!("{}: {line}", path.display())));
    }
    assert!(offences.is_empty(), "use `message!` with `setting` or `Job`:\n{}", offences.join("\n"));
}

fn named_settings(error: &Error) -> Vec<Setting> {
    error.message().settings().cloned().collect()
}

#[test]
fn a_refusal_gives_the_settings_that_it_is_about() {
    let refusal = |settings| Trainer::new(&[families(0..5, 0)], &settings, Start::Fresh).err().unwrap();

    let out_of_range = refusal(Settings { batch_size: Some(0), ..Settings::default() });
    assert_eq!(named_settings(&out_of_range), [setting("batch_size").briefly()]);

    let conflict =
        refusal(Settings { undirected: Some(true), prune: Some("10".parse().unwrap()), ..Settings::default() });
    assert_eq!(named_settings(&conflict), [setting("undirected").on(), setting("prune").word("none")]);
}

#[test]
fn a_gpu_s_error_advises_the_cpu() {
    let error = Error::from(GpuError::NoDriver);
    assert_eq!(named_settings(&error), [setting("device").word("cpu")]);
    assert!(error.to_string().ends_with("version 525 or later, or use `device = cpu`"), "{error}");
}
