//! Finding the driver's library, and the functions in it that linkwise calls. All of them are in CUDA 12.0.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use crate::{Error, Result};

/// The driver is `libcuda.so.1`. A `libcuda.so` may be a link to it, but is often the toolkit's stub, which is only for
/// linking.
const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

/// `CUresult`.
pub(crate) type Status = c_uint;
const SUCCESS: Status = 0;
pub(crate) const OUT_OF_MEMORY: Status = 2;
const STUB_LIBRARY: Status = 34;
const NO_DEVICE: Status = 100;

/// A context, a module, a function or a stream.
pub(crate) type Handle = *mut c_void;

/// Declares [`Library`], with a field for each function.
macro_rules! library {
    ($($field:ident = $symbol:ident($($parameter:ty),*);)*) => {
        pub(crate) struct Library {
            $(pub $field: unsafe extern "system" fn($($parameter),*) -> Status,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn load(name: &str) -> Result<Self, libloading::Error> {
                // SAFETY: this runs the initialisers of the system's own driver. The types are those of `cuda.h`, and the
                // pointers are kept beside the library that they point into.
                unsafe {
                    let loaded = libloading::Library::new(name)?;
                    Ok(Self { $($field: *loaded.get(stringify!($symbol))?,)* _loaded: loaded })
                }
            }
        }
    };
}

library! {
    init = cuInit(c_uint);
    error_string = cuGetErrorString(Status, *mut *const c_char);
    device = cuDeviceGet(*mut c_int, c_int);
    device_name = cuDeviceGetName(*mut c_char, c_int, c_int);
    retain_context = cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    set_context = cuCtxSetCurrent(Handle);
    synchronize = cuCtxSynchronize();
    load_module = cuModuleLoadData(*mut Handle, *const c_void);
    function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    memory_info = cuMemGetInfo_v2(*mut usize, *mut usize);
    allocate = cuMemAlloc_v2(*mut u64, usize);
    free = cuMemFree_v2(u64);
    fill = cuMemsetD32_v2(u64, c_uint, usize);
    upload = cuMemcpyHtoD_v2(u64, *const c_void, usize);
    download = cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    // The function, the grid's three sizes, the block's, the shared bytes, the stream, the arguments and extra options.
    launch = cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void
    );
}

impl Library {
    /// The first real driver, initialised. It is never unloaded, since it may have started threads.
    pub fn open() -> Result<&'static Self> {
        for library in NAMES.iter().filter_map(|name| Self::load(name).ok()) {
            let library = &*Box::leak(Box::new(library));
            // SAFETY: it takes no pointer.
            match unsafe { (library.init)(0) } {
                STUB_LIBRARY => {}
                NO_DEVICE => return Err(Error::NoDevice),
                status => return library.check("cuInit", status).map(|()| library),
            }
        }
        Err(Error::NoDriver)
    }

    /// The outcome of a call that gave this status.
    pub fn check(&self, call: &'static str, status: Status) -> Result<()> {
        self.problem(status).map_or(Ok(()), |problem| Err(Error::Driver { call, problem }))
    }

    /// The driver's words for a status, unless it means success.
    pub fn problem(&self, status: Status) -> Option<String> {
        if status == SUCCESS {
            return None;
        }
        let mut text = std::ptr::null();
        // SAFETY: the driver writes one pointer.
        if unsafe { (self.error_string)(status, &mut text) } != SUCCESS || text.is_null() {
            return Some(format!("error {status}"));
        }
        // SAFETY: it points to a text of the driver's that ends with a NUL.
        Some(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
    }
}
