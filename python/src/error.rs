//! Why a call did not run, and the Python exception for each reason. XLA's threads do not hold the
//! GIL, so an error is plain Rust until it reaches Python.

use lanesolve::runtime::Error as Runtime;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};

pyo3::import_exception!(numpy.linalg, LinAlgError);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// NumPy raises `LinAlgError` for some bad shapes and `ValueError` for others. The first is a
    /// subclass of the second, so it serves for all.
    #[error("{0}")]
    Shape(String),
    #[error("{0}")]
    Type(String),
    #[error("{0}")]
    Value(String),
    #[error(transparent)]
    Library(#[from] lanesolve::Error),
}

impl From<Runtime> for Error {
    fn from(error: Runtime) -> Self {
        Self::Library(error.into())
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Shape(_) => LinAlgError::new_err(message),
            Error::Type(_) => PyTypeError::new_err(message),
            Error::Library(lanesolve::Error::Runtime(
                Runtime::OutOfMemory { .. } | Runtime::CallOutOfMemory { .. },
            )) => PyMemoryError::new_err(message),
            Error::Library(lanesolve::Error::Runtime(_) | lanesolve::Error::NoKernel { .. }) => {
                PyRuntimeError::new_err(message)
            }
            Error::Value(_) | Error::Library(_) => PyValueError::new_err(message),
        }
    }
}
