//! The limits that `ulimit -v` and `ulimit -d` set. Beyond them an allocation fails, which ends the process.

/// These limits also count memory that is reserved and never used, such as a growing list's spare half. So a job may
/// plan on only this share of what they leave.
const USABLE_SHARE: f64 = 2.0 / 3.0;
/// The address space that the allocator may yet reserve for a thread, once a higher limit lets it.
const BYTES_PER_THREAD: f64 = (64 << 20) as f64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ulimit {
    /// The shell's command for it.
    name: &'static str,
    limit: f64,
    used: f64,
}

impl Ulimit {
    /// The limits on address space and on data, where they are set.
    #[cfg(target_os = "linux")]
    pub fn current() -> [Option<Self>; 2] {
        use rustix::process::{Resource, getrlimit};

        let read = |name, resource, field: &str| {
            let limit = getrlimit(resource).current? as f64;
            let status = std::fs::read_to_string("/proc/self/status").ok()?;
            let line = status.lines().find_map(|line| line.strip_prefix(field))?;
            let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
            Some(Self { name, limit, used: 1024.0 * kibibytes })
        };
        [read("ulimit -v", Resource::As, "VmSize:"), read("ulimit -d", Resource::Data, "VmData:")]
    }

    /// Only Linux says how much of these limits a process has used.
    #[cfg(not(target_os = "linux"))]
    pub fn current() -> [Option<Self>; 2] {
        [None; 2]
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The bytes that a job may plan on.
    pub fn left(&self) -> f64 {
        USABLE_SHARE * (self.limit - self.used).max(0.0)
    }

    /// The command that leaves room for this many bytes.
    pub fn raised_for(&self, bytes: f64) -> String {
        // Beside the pool there are the threads that read and that wait for signals.
        let threads = (rayon::current_num_threads() + 2) as f64;
        let limit = self.used + bytes / USABLE_SHARE + threads * BYTES_PER_THREAD;
        format!("{} {}", self.name, (limit / 1024.0).ceil())
    }

    /// The command that ends the limit.
    pub fn lifted(&self) -> String {
        format!("{} unlimited", self.name)
    }
}
