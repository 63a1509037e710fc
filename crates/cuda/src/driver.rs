//! Every call of the CUDA driver.
//!
//! All work goes to the default stream, so it happens in the order of the calls, and a download waits for it.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::collections::HashMap;
use std::ffi::CString;

use bytemuck::Pod;
use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};

use crate::{Error, Result};

/// The driver compiles this for its GPU, and caches the result.
const PTX: &str = include_str!("../kernels/kernels.ptx");
/// The threads in a block, as in `memory.cuh`.
pub(crate) const THREADS: usize = 128;

struct Kernel {
    function: sys::CUfunction,
    argument_bytes: usize,
}

/// The first visible GPU, with the kernels loaded. It lasts as long as the process.
pub(crate) struct Driver {
    pub name: String,
    context: sys::CUcontext,
    kernels: HashMap<&'static str, Kernel>,
}

// SAFETY: the driver lets any thread use its handles, once the thread has made the context current.
unsafe impl Send for Driver {}
// SAFETY: as for `Send`; the driver does its own locking.
unsafe impl Sync for Driver {}

fn describe(error: DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into_owned())
}

fn failed(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Driver { call, problem: describe(error) }
}

/// Each kernel's name and the size of its one argument, from `.entry name(.param .b8 name_param_0[size])`.
fn entries() -> impl Iterator<Item = (&'static str, usize)> {
    let entry = |text: &'static str| Some((text.split('(').next()?, text.split(['[', ']']).nth(1)?.parse().ok()?));
    PTX.split(".entry ").skip(1).map(move |text| entry(text).expect("a kernel takes one struct"))
}

impl Driver {
    pub fn open() -> Result<Self> {
        // SAFETY: this runs the initialisers of the system's own driver. Without one, any other call would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        result::init().map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_STUB_LIBRARY => Error::NoDriver,
            CUresult::CUDA_ERROR_NO_DEVICE => Error::NoDevice,
            _ => failed("cuInit")(error),
        })?;
        let device = result::device::get(0).map_err(failed("cuDeviceGet"))?;
        let name = result::device::get_name(device).map_err(failed("cuDeviceGetName"))?;
        // SAFETY: the driver has just given this device.
        let context = unsafe { result::primary_ctx::retain(device) }.map_err(failed("cuDevicePrimaryCtxRetain"))?;
        let mut driver = Self { name, context, kernels: HashMap::new() };
        driver.enter()?;
        let c_string = |text: &str| CString::new(text).expect("PTX has no NUL");
        let ptx = c_string(PTX);
        // SAFETY: the text ends with a NUL, and outlives the call.
        let module = unsafe { result::module::load_data(ptx.as_ptr().cast()) };
        let module = module.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => failed("cuModuleLoadData")(error),
            _ => Error::Kernels(describe(error)),
        })?;
        for (name, argument_bytes) in entries() {
            // SAFETY: the module is never unloaded.
            let function = unsafe { result::module::get_function(module, c_string(name)) }.map_err(failed(name))?;
            driver.kernels.insert(name, Kernel { function, argument_bytes });
        }
        Ok(driver)
    }

    /// Any thread may be the caller, and another library may have changed its context.
    fn enter(&self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.context) }.map_err(failed("cuCtxSetCurrent"))
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.enter()?;
        Ok(result::mem_get_info().map_err(failed("cuMemGetInfo"))?.0)
    }

    /// An address that is a multiple of 256, or none if there is no room.
    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        self.enter()?;
        // SAFETY: the memory is unset, but the host can only see it as plain numbers. The driver refuses a size of 0.
        match unsafe { result::malloc_sync(bytes.max(4)) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            outcome => outcome.map(Some).map_err(failed("cuMemAlloc")),
        }
    }

    /// It can only fail on a context that has failed already, which the next call reports.
    pub fn free(&self, address: u64) {
        if self.enter().is_ok() && result::ctx::synchronize().is_ok() {
            // SAFETY: a buffer frees its own address, once, and no kernel is still running.
            _ = unsafe { result::free_sync(address) };
        }
    }

    pub fn fill(&self, address: u64, word: u32, count: usize) -> Result<()> {
        self.enter()?;
        // SAFETY: it writes only device memory.
        unsafe { sys::cuMemsetD32_v2(address, word, count) }.result().map_err(failed("cuMemsetD32"))
    }

    pub fn upload<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        self.enter()?;
        // SAFETY: the driver has read the slice by the time that it returns.
        unsafe { result::memcpy_htod_sync(address, values) }.map_err(failed("cuMemcpyHtoD"))
    }

    /// A fault in an earlier kernel is reported here.
    pub fn download<T: Pod>(&self, address: u64, values: &mut [T]) -> Result<()> {
        self.enter()?;
        // SAFETY: the driver has filled the slice by the time that it returns, and any bits are a `T`.
        unsafe { result::memcpy_dtoh_sync(values, address) }.map_err(failed("cuMemcpyDtoH"))
    }

    /// `arguments` is the `repr(C)` twin of the kernel's struct.
    pub fn launch<A>(&self, name: &'static str, blocks: usize, arguments: &A) -> Result<()> {
        let kernel = &self.kernels[name];
        assert_eq!(size_of::<A>(), kernel.argument_bytes, "the arguments of {name}");
        let blocks = i32::try_from(blocks).map_err(|_| Error::Unsupported(format!("{name} needs {blocks} blocks")))?;
        let (grid, block) = ((blocks as u32, 1, 1), (THREADS as u32, 1, 1));
        let pointers = &mut [std::ptr::from_ref(arguments).cast_mut().cast()];
        self.enter()?;
        // SAFETY: the driver copies as many bytes as `arguments` has, and a kernel reaches only device memory.
        unsafe { result::launch_kernel(kernel.function, grid, block, 0, result::stream::null(), pointers) }
            .map_err(failed(name))
    }
}
