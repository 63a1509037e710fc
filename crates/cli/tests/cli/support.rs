//! A folder to run commands in.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Desk(tempfile::TempDir);

pub const QUICK: &str = "--dim 8 --layers 2 --max-steps 150";

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `facts.tsv`, in which each `p` has a city, each city a country, and each `p` but `p0` that country too.
    pub fn with_facts() -> Self {
        let mut rows: Vec<String> = (0..30).map(|city| format!("c{city}\tin\tk{}\n", city % 10)).collect();
        rows.extend((0..200).map(|person| format!("p{person}\tborn\tc{}\n", person % 30)));
        rows.extend((1..200).map(|person| format!("p{person}\tcitizen\tk{}\n", person % 10)));
        let desk = Self::new();
        desk.write("facts.tsv", &rows.concat());
        desk
    }

    /// With the facts, and `facts.model` trained on them.
    pub fn with_model() -> Self {
        let desk = Self::with_facts();
        desk.text(&format!("train facts.tsv -o facts.model {QUICK}"));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// `line` is split at spaces, and `~` stands for a space within an argument.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linkwise"));
        command.args(line.split_whitespace().map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command.env("LINKWISE_CACHE", self.path("cache"));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// What a command that must succeed prints.
    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that must succeed says on standard error.
    pub fn said(&self, line: &str) -> String {
        let output = self.run(line);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{line}: {said}");
        said
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command ends with this status and says this.
    pub fn fails(&self, line: &str, status: i32, message: &str) {
        let output = self.run(line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && said.contains(message), "{line}: {}: {said}", output.status);
    }
}

/// One field of each object in a list.
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
