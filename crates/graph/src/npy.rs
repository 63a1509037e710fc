//! NumPy's `.npy` files: the header of one that is written, and mapped matrices.

use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;

use crate::column::map_file;
use crate::text::quoted;
use crate::{Location, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

/// `dtype` is NumPy's name for it, such as `<f4`.
pub(crate) fn write_header(out: &mut dyn Write, dtype: &str, [rows, columns]: [usize; 2]) -> io::Result<()> {
    let entries = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    // With the ten bytes before it, the header fills 128, which aligns the data as the format asks.
    let header = format!("{entries:117}\n");
    out.write_all(&[MAGIC, b"\x01\x00", &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat())
}

/// A mapped matrix of any size of number, byte order and memory order.
#[derive(Clone, Debug)]
struct Matrix {
    data: Bytes,
    shape: [usize; 2],
    /// NumPy's letter for the type.
    kind: u8,
    size: usize,
    is_big_endian: bool,
    is_by_column: bool,
}

/// A matrix of whole numbers.
#[derive(Clone, Debug)]
pub(crate) struct Integers {
    matrix: Matrix,
    pub shape: [usize; 2],
}

/// A matrix of real numbers, whole numbers or truth values.
pub(crate) struct Numbers(Matrix);

/// The header's text, and what follows it.
fn split_header(file: &Bytes) -> Option<(&str, Bytes)> {
    let (length, start) = match *file.strip_prefix(MAGIC)? {
        [1, _, a, b, ..] => (u32::from_le_bytes([a, b, 0, 0]), 10),
        [2 | 3, _, a, b, c, d, ..] => (u32::from_le_bytes([a, b, c, d]), 12),
        _ => return None,
    };
    let end = start + length as usize;
    Some((str::from_utf8(file.get(start..end)?).ok()?, file.slice(end..)))
}

/// The type, whether columns are contiguous, and the shape.
fn parse_header(header: &str) -> Option<(&str, bool, Vec<usize>)> {
    let value = |key: &str| Some(header.split_once(&format!("'{key}':"))?.1.trim_start());
    let sizes = value("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    let shape = sizes.filter(|size| !size.is_empty()).map(|size| size.parse().ok()).collect::<Option<_>>()?;
    Some((value("descr")?.split('\'').nth(1)?, value("fortran_order")?.starts_with("True"), shape))
}

impl Matrix {
    /// `accepts` is given a type's letter and its size. `remedy` ends the error about any other type.
    fn open(path: &Path, accepts: fn(u8, usize) -> bool, remedy: &str) -> Result<Self> {
        let file = map_file(path)?;
        let refuse = |problem: String| Location::file(path).error(problem);
        let parsed = split_header(&file).and_then(|(header, data)| Some((parse_header(header)?, data)));
        let ((dtype, is_by_column, shape), data) =
            parsed.ok_or_else(|| refuse("this is not an .npy file; write it with numpy.save".into()))?;
        let wrong_type = || refuse(format!("its values are {}, {remedy}", quoted(dtype)));
        let &[order, kind, size @ (b'1' | b'2' | b'4' | b'8')] = dtype.as_bytes() else { return Err(wrong_type()) };
        let size = usize::from(size - b'0');
        if !accepts(kind, size) {
            return Err(wrong_type());
        }
        let shape = <[usize; 2]>::try_from(shape)
            .map_err(|shape| refuse(format!("its shape is {shape:?}; it must have rows and columns")))?;
        if shape[0].checked_mul(shape[1]).and_then(|count| count.checked_mul(size)) != Some(data.len()) {
            return Err(refuse(format!("its length does not fit its shape, {shape:?}; it may be cut off")));
        }
        Ok(Self { data, shape, kind, size, is_big_endian: order == b'>', is_by_column })
    }

    /// The bits of each value in a row.
    fn row(&self, row: usize) -> impl Iterator<Item = u64> {
        let [rows, columns] = self.shape;
        let (first, step) = if self.is_by_column { (row, rows) } else { (row * columns, 1) };
        (0..columns).map(move |column| {
            let bytes = &self.data[(first + column * step) * self.size..][..self.size];
            let push = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
            match (self.is_big_endian, bytes) {
                (true, _) => bytes.iter().fold(0, push),
                (false, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
                (false, _) => bytes.try_into().map_or_else(|_| bytes.iter().rfold(0, push), u64::from_le_bytes),
            }
        })
    }
}

impl Integers {
    pub fn open(path: &Path) -> Result<Self> {
        let matrix = Matrix::open(path, |kind, _| matches!(kind, b'i' | b'u'), "not whole numbers; save it as int64")?;
        Ok(Self { shape: matrix.shape, matrix })
    }

    /// The values of a row. One that is negative comes as `u64::MAX`.
    pub fn row(&self, row: usize) -> impl Iterator<Item = u64> {
        let Matrix { kind, size, .. } = self.matrix;
        self.matrix.row(row).map(move |bits| if kind == b'i' && bits >> (8 * size - 1) == 1 { u64::MAX } else { bits })
    }
}

impl Numbers {
    pub fn open(path: &Path) -> Result<Self> {
        let accepts = |kind, size| matches!((kind, size), (b'i' | b'u' | b'b', _) | (b'f', 4 | 8));
        Matrix::open(path, accepts, "which linkwise does not read; save it as float32").map(Self)
    }

    pub fn shape(&self) -> [usize; 2] {
        self.0.shape
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        let unused_bits = 64 - 8 * self.0.size;
        let number = |bits: u64| match (self.0.kind, self.0.size) {
            (b'f', 4) => f32::from_bits(bits as u32),
            (b'f', _) => f64::from_bits(bits) as f32,
            (b'i', _) => ((bits << unused_bits) as i64 >> unused_bits) as f32,
            _ => bits as f32,
        };
        self.0.row(row).map(number).collect()
    }
}
