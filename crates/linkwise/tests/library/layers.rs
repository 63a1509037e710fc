//! The library's top-level modules use each other in one direction only.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// From the bottom. A module may use those before it, and none after.
const LAYERS: [&str; 33] = [
    "error",
    "progress",
    "random",
    "leaders",
    "regression",
    "choices",
    "recipe",
    "download",
    "text",
    "families",
    "nearby",
    "known",
    "hiding",
    "parameters",
    "affine",
    "propagate",
    "paths",
    "model",
    "store",
    "predict",
    "explain",
    "audit",
    "discover",
    "rank",
    "options",
    "train",
    "classify",
    "selftest",
    "named",
    "session",
    "edit",
    "report",
    "lib",
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The product's source at or below a path.
fn files_in(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().flat_map(|entry| files_in(&entry.unwrap().path())).collect();
    }
    let is_source = path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs");
    Vec::from_iter(is_source.then(|| path.to_owned()))
}

fn code_of(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ")
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// The first name of each path in `a::b`, or in `{a::b, c::{d, e}}`.
fn first_names(paths: &str) -> Vec<&str> {
    let Some(list) = paths.strip_prefix('{') else { return vec![first_word(paths)] };
    let mut names = vec![first_word(list)];
    let mut depth = 0;
    for (at, letter) in list.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => names.push(first_word(&list[at + 1..])),
            _ => {}
        }
    }
    names
}

/// The module that each name at the crate's root comes from.
fn owners(root: &str) -> HashMap<&str, &str> {
    let mut owners: HashMap<_, _> = HashMap::new();
    for export in root.split("pub use ").skip(1) {
        let Some((module, names)) = export.split(';').next().unwrap().split_once("::") else { continue };
        if LAYERS.contains(&module) {
            owners.extend(first_names(names).into_iter().map(|name| (name, module)));
        }
    }
    owners.extend(LAYERS.map(|module| (module, module)));
    owners
}

#[test]
fn modules_use_only_those_below_them() {
    let root = code_of(&source().join("lib.rs"));
    let owners = owners(&root);
    assert_eq!(owners["Predictor"], "predict");
    let height = |module: &str| {
        LAYERS.iter().position(|layer| *layer == module).unwrap_or_else(|| panic!("give {module} a place in LAYERS"))
    };
    let mut upward = Vec::new();
    for file in files_in(&source()) {
        let within = file.strip_prefix(source()).unwrap();
        let module = Path::new(within.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        let own_height = height(module);
        let code = code_of(&file);
        // So many `super`s lead to the root too.
        let depth = within.iter().count() - usize::from(within.ends_with("mod.rs"));
        let code = code.replace(&"super::".repeat(depth), "crate::");
        let used = code.split("crate::").skip(1).flat_map(first_names).filter_map(|name| owners.get(name));
        upward.extend(used.filter(|used| height(used) > own_height).map(|used| format!("{within:?} uses {used}")));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
