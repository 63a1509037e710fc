//! The `linkwise` command.

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    restart_with_fewer_arenas();
    linkwise_cli::run(std::env::args_os()).into()
}

/// glibc's allocator reserves 64 MiB of address space, an arena, for each thread. Under `ulimit -v` that can leave
/// nothing for the job. The cap on arenas is read only when a process starts, so this one starts anew.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn restart_with_fewer_arenas() {
    use std::os::unix::process::CommandExt;

    const CAP: &str = "MALLOC_ARENA_MAX";
    /// Arenas then take at most a sixteenth of the limit.
    const LIMIT_PER_ARENA: u64 = 1 << 30;

    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current
        && std::env::var_os(CAP).is_none()
        && let Ok(program) = std::env::current_exe()
    {
        let arenas = 1 + limit / LIMIT_PER_ARENA;
        // It returns only if it fails, and this process can then do the work.
        _ = std::process::Command::new(program).args(std::env::args_os().skip(1)).env(CAP, arenas.to_string()).exec();
    }
}
