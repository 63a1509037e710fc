//! The library's errors as the exceptions of `linkwise.errors`.

use std::io::ErrorKind;

use linkwise::Error;
use linkwise::graph::Error as DataError;
use pyo3::prelude::*;

use crate::wording::worded;

pub fn exception(py: Python, class: &str, message: &str) -> PyErr {
    let made = py.import("linkwise.errors").and_then(|errors| errors.call_method1("_from_native", (class, message)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub fn raise(py: Python, error: &Error) -> PyErr {
    let class = match error {
        Error::Data(DataError::Read { cause, .. } | DataError::Write { cause, .. }) => {
            if cause.kind() == ErrorKind::NotFound { "MissingFileError" } else { "FileError" }
        }
        Error::Data(DataError::Unknown { .. }) => "UnknownNameError",
        Error::Data(DataError::Ambiguous { .. }) => "AmbiguousNameError",
        Error::Data(DataError::Memory(_)) => "OutOfMemoryError",
        Error::Data(_) => "DataError",
        Error::ModelFile { .. } => "ModelFileError",
        Error::Settings(_) => "SettingsError",
        Error::Unsuitable(_) => "UnsuitableError",
        Error::NotFinite(_) => "NotFiniteError",
        Error::Gpu(_) => "GpuError",
        Error::Download(_) => "DownloadError",
        _ => "LinkwiseError",
    };
    exception(py, class, &worded(error))
}
