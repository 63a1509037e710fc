//! The `linkwise` command.

fn main() -> std::process::ExitCode {
    linkwise_cli::run(std::env::args_os()).into()
}
