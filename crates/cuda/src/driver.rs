//! Every call of the CUDA driver.
//!
//! All work goes to the default stream, so it happens in the order of the calls, and a download waits for it.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use bytemuck::Pod;

use crate::library::{Handle, Library, OUT_OF_MEMORY};
use crate::{Error, Result};

/// The driver compiles this for its GPU, and caches the result.
const PTX: &str = include_str!("../kernels/kernels.ptx");
/// The threads in a block, as in `memory.cuh`.
pub(crate) const THREADS: usize = 128;

struct Kernel {
    function: Handle,
    argument_bytes: usize,
}

/// The first visible GPU, with the kernels loaded. It lasts as long as the process.
pub(crate) struct Driver {
    pub name: String,
    cuda: &'static Library,
    context: Handle,
    kernels: HashMap<&'static str, Kernel>,
}

// SAFETY: the driver lets any thread use its handles, once the thread has made the context current.
unsafe impl Send for Driver {}
// SAFETY: as for `Send`; the driver does its own locking.
unsafe impl Sync for Driver {}

/// Each kernel's name and the size of its one argument, from `.entry name(.param .b8 name_param_0[size])`.
fn entries() -> impl Iterator<Item = (&'static str, usize)> {
    let entry = |text: &'static str| Some((text.split('(').next()?, text.split(['[', ']']).nth(1)?.parse().ok()?));
    PTX.split(".entry ").skip(1).map(move |text| entry(text).expect("a kernel takes one struct"))
}

impl Driver {
    pub fn open() -> Result<Self> {
        let cuda = Library::open()?;
        let mut device = 0;
        // SAFETY: the driver writes one number.
        cuda.check("cuDeviceGet", unsafe { (cuda.device)(&mut device, 0) })?;
        let mut name = [0_u8; 256];
        // SAFETY: the driver writes no more bytes than it is told.
        let status = unsafe { (cuda.device_name)(name.as_mut_ptr().cast(), name.len() as i32, device) };
        cuda.check("cuDeviceGetName", status)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let mut context = null_mut();
        // SAFETY: the driver has just given this device, and writes one handle.
        cuda.check("cuDevicePrimaryCtxRetain", unsafe { (cuda.retain_context)(&mut context, device) })?;
        let mut driver = Self { name, cuda, context, kernels: HashMap::new() };
        driver.load_kernels()?;
        Ok(driver)
    }

    fn load_kernels(&mut self) -> Result<()> {
        let cuda = self.enter()?;
        let c_string = |text: &str| CString::new(text).expect("PTX has no NUL");
        let ptx = c_string(PTX);
        let mut module = null_mut();
        // SAFETY: the text ends with a NUL, and outlives the call.
        match unsafe { (cuda.load_module)(&mut module, ptx.as_ptr().cast()) } {
            OUT_OF_MEMORY => cuda.check("cuModuleLoadData", OUT_OF_MEMORY)?,
            status => cuda.problem(status).map_or(Ok(()), |problem| Err(Error::Kernels(problem)))?,
        }
        for (name, argument_bytes) in entries() {
            let c_name = c_string(name);
            let mut function = null_mut();
            // SAFETY: the module is never unloaded, and the name outlives the call.
            cuda.check(name, unsafe { (cuda.function)(&mut function, module, c_name.as_ptr()) })?;
            self.kernels.insert(name, Kernel { function, argument_bytes });
        }
        Ok(())
    }

    /// Any thread may be the caller, and another library may have changed its context.
    fn enter(&self) -> Result<&'static Library> {
        // SAFETY: the context is never released.
        self.cuda.check("cuCtxSetCurrent", unsafe { (self.cuda.set_context)(self.context) })?;
        Ok(self.cuda)
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let cuda = self.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the driver writes one number to each.
        cuda.check("cuMemGetInfo", unsafe { (cuda.memory_info)(&mut free, &mut total) })?;
        Ok(free)
    }

    /// An address that is a multiple of 256, or none if there is no room.
    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let cuda = self.enter()?;
        let mut address = 0;
        // SAFETY: the memory is unset, but the host can only see it as plain numbers. The driver refuses a size of 0.
        match unsafe { (cuda.allocate)(&mut address, bytes.max(4)) } {
            OUT_OF_MEMORY => Ok(None),
            status => cuda.check("cuMemAlloc", status).map(|()| Some(address)),
        }
    }

    /// It can only fail on a context that has failed already, which the next call reports.
    pub fn free(&self, address: u64) {
        let Ok(cuda) = self.enter() else { return };
        // SAFETY: it takes no argument.
        if cuda.check("cuCtxSynchronize", unsafe { (cuda.synchronize)() }).is_ok() {
            // SAFETY: a buffer frees its own address, once, and no kernel is still running.
            unsafe { (cuda.free)(address) };
        }
    }

    pub fn fill(&self, address: u64, word: u32, count: usize) -> Result<()> {
        let cuda = self.enter()?;
        // SAFETY: it writes only device memory.
        cuda.check("cuMemsetD32", unsafe { (cuda.fill)(address, word, count) })
    }

    pub fn upload<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        let cuda = self.enter()?;
        // SAFETY: the driver has read the slice by the time that it returns.
        cuda.check("cuMemcpyHtoD", unsafe { (cuda.upload)(address, values.as_ptr().cast(), size_of_val(values)) })
    }

    /// A fault in an earlier kernel is reported here.
    pub fn download<T: Pod>(&self, address: u64, values: &mut [T]) -> Result<()> {
        let cuda = self.enter()?;
        let bytes = size_of_val(values);
        // SAFETY: the driver has filled the slice by the time that it returns, and any bits are a `T`.
        cuda.check("cuMemcpyDtoH", unsafe { (cuda.download)(values.as_mut_ptr().cast(), address, bytes) })
    }

    /// `arguments` is the `repr(C)` twin of the kernel's struct.
    pub fn launch<A>(&self, name: &'static str, blocks: usize, arguments: &A) -> Result<()> {
        let kernel = &self.kernels[name];
        assert_eq!(size_of::<A>(), kernel.argument_bytes, "the arguments of {name}");
        let blocks = i32::try_from(blocks).map_err(|_| Error::Unsupported(format!("{name} needs {blocks} blocks")))?;
        let (blocks, threads) = (blocks as u32, THREADS as u32);
        let mut pointers = [std::ptr::from_ref(arguments).cast_mut().cast()];
        let (default_stream, no_options) = (null_mut(), null_mut());
        let cuda = self.enter()?;
        // SAFETY: the driver copies as many bytes as `arguments` has, and a kernel reaches only device memory.
        let status = unsafe {
            (cuda.launch)(
                kernel.function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                default_stream,
                pointers.as_mut_ptr(),
                no_options,
            )
        };
        cuda.check(name, status)
    }
}
