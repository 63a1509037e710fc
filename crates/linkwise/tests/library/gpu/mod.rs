//! The CUDA back end, on the emulator or, if LINKWISE_TEST_GPU is set, on this machine's GPU.

mod numerics;
mod training;

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use linkwise::Gpu;
use linkwise::model::Device;

const EMULATOR: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/emulator");

fn build(product: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../cuda/emulator/build");
    assert!(
        Command::new(script).args([EMULATOR, product]).status().unwrap().success(),
        "the emulator needs a C++ compiler"
    );
}

/// A library that is loaded already answers to its name, so the emulator is then found in place of the driver.
#[allow(unsafe_code, reason = "loading a library runs its initialisers")]
fn load_emulator() -> libloading::Library {
    build("libcuda.so.1");
    // SAFETY: they only list the kernels.
    unsafe { libloading::Library::new(Path::new(EMULATOR).join("libcuda.so.1")) }.unwrap()
}

fn gpu() -> Gpu {
    static LIBRARY: OnceLock<Option<libloading::Library>> = OnceLock::new();
    let emulator = LIBRARY.get_or_init(|| std::env::var_os("LINKWISE_TEST_GPU").is_none().then(load_emulator));
    let gpu = Gpu::open().unwrap();
    assert_eq!(gpu.name() == "emulated GPU", emulator.is_some());
    gpu.with_poison()
}

fn cuda() -> Device {
    Device::Cuda(gpu())
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

#[test]
fn the_emulator_finds_planted_faults() {
    build("faults");
    let output = Command::new(Path::new(EMULATOR).join("faults")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "0 missed\n");
}
