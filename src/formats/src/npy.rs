//! NumPy's .npy format, versions 1.0 to 3.0: a magic string, a version, the header's length, a
//! Python dictionary with the keys `descr`, `fortran_order` and `shape`, then the elements.
//!
//! The dictionary of a plain array is flat, and it is read as such. A parser of Python literals
//! would recurse on a hostile header, and stumble on the `3L` that Python 2 wrote.

use std::fs::File;
use std::io::{self, Read, Seek};

use anyhow::{Context, Result, bail, ensure};

use crate::array::{Array, bytes_of};
use crate::element::{Element, Type};
use crate::input::{Input, Kind};
use crate::message::{quoted, tuple};
use crate::{limits, store::Store};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// First the code that NumPy writes, then the other spellings that mean the same on every machine:
/// the format allows whatever `numpy.dtype` takes.
const TYPES: [(&[&str], Type); 14] = [
    (&["b1", "?", "bool"], Type::Bool),
    (&["i1", "b", "int8"], Type::I8),
    (&["i2", "h", "int16"], Type::I16),
    (&["i4", "i", "int32"], Type::I32),
    (&["i8", "q", "int64"], Type::I64),
    (&["u1", "B", "uint8"], Type::U8),
    (&["u2", "H", "uint16"], Type::U16),
    (&["u4", "I", "uint32"], Type::U32),
    (&["u8", "Q", "uint64"], Type::U64),
    (&["f2", "e", "float16", "half"], Type::F16),
    (&["f4", "f", "float32", "single"], Type::F32),
    (&["f8", "d", "float64", "double"], Type::F64),
    (&["c8", "F", "complex64", "csingle"], Type::C32),
    (&["c16", "D", "complex128", "cdouble"], Type::C64),
];

/// The marks of this machine's byte order and of the other.
const ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };

/// Opens the array that lies between the position of `file` and `end`, and leaves its data there.
pub(crate) fn in_place(mut file: File, end: u64) -> Result<Input> {
    let header = Header::read(&mut file)?;
    let start = file.stream_position()?;
    header.with_data(Store::File { file, start }, end.saturating_sub(start))
}

/// Reads an array from a source that cannot seek. It reads at most one byte beyond the array.
pub(crate) fn unpack(source: &mut dyn Read) -> Result<Input> {
    let header = Header::read(source)?;
    limits::UNPACKED_BYTES.check(header.bytes as u64)?;
    let mut store = Store::temporary(header.bytes)?;
    let (mut piece, mut filled) = (Vec::new(), 0);
    while source.take((header.bytes - filled).min(1 << 20) as u64).read_to_end(&mut piece)? > 0 {
        store.write(filled, &piece).context("cannot unpack it to a temporary file")?;
        filled += piece.len();
        piece.clear();
    }
    let beyond = source.take(1).read_to_end(&mut piece)?;
    header.with_data(store, (filled + beyond) as u64)
}

/// What precedes the elements of an array in C order and this machine's byte order.
pub(crate) fn header(shape: &[usize], of: Type) -> Vec<u8> {
    const PREFIX: usize = MAGIC.len() + 4;
    let code = TYPES.iter().find(|row| row.1 == of).expect("every type has a code").0[0];
    let (order, shape) = (ORDERS[0], tuple(shape));
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': {shape}, }}");
    let length = (PREFIX + text.len() + 1).next_multiple_of(64) - PREFIX;
    let text = format!("{text:padded$}\n", padded = length - 1);
    let length = u16::try_from(length).expect("the dimensions are limited");
    [MAGIC, &[1, 0], &length.to_le_bytes(), text.as_bytes()].concat()
}

struct Header {
    shape: Vec<usize>,
    fortran: bool,
    element: Element,
    /// The size of the data.
    bytes: usize,
}

impl Header {
    fn read(source: &mut dyn Read) -> Result<Self> {
        let mut fill = |bytes: &mut [u8]| match source.read_exact(bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                bail!("truncated: the file ends inside its header")
            }
            result => Ok(result?),
        };
        let mut start = [0; 8];
        fill(&mut start)?;
        ensure!(start.starts_with(MAGIC), "not a .npy array");
        let mut length = [0; 4];
        match (start[6], start[7]) {
            (1, 0) => fill(&mut length[..2])?,
            (2 | 3, 0) => fill(&mut length)?,
            (major, minor) => bail!(".npy version {major}.{minor} is not one of 1.0, 2.0 and 3.0"),
        }
        let length = u32::from_le_bytes(length);
        limits::HEADER_BYTES.check(length.into())?;
        let mut text = vec![0; length as usize];
        fill(&mut text)?;
        // The versions' encodings differ only in the names of fields, which plain arrays lack.
        Self::parse(&mut Cursor(&String::from_utf8_lossy(&text)))
    }

    fn parse(text: &mut Cursor) -> Result<Self> {
        let (mut element, mut fortran, mut shape) = (None, None, None);
        text.list("{", "}", |text| {
            let key = text.string()?;
            text.expect(":")?;
            match key {
                "descr" if text.eat("[") => bail!("structured arrays are not supported"),
                "descr" => element = Some(element_of(text.string()?)?),
                "fortran_order" => fortran = Some(text.boolean()?),
                "shape" => shape = Some(text.list("(", ")", Cursor::extent)?),
                _ => bail!("the header has the unknown key {}", quoted(key)),
            }
            Ok(())
        })?;
        ensure!(text.0.trim().is_empty(), text.expected("the end"));
        let element = element.context("the header lacks 'descr'")?;
        let fortran = fortran.context("the header lacks 'fortran_order'")?;
        let shape = shape.context("the header lacks 'shape'")?;
        limits::DIMENSIONS.check(shape.len() as u64)?;
        Ok(Self { bytes: bytes_of(&shape, element)?, shape, fortran, element })
    }

    fn with_data(self, store: Store, present: u64) -> Result<Input> {
        let Self { shape, fortran, element, bytes } = self;
        ensure!(
            present >= bytes as u64,
            "truncated: the shape {} needs {bytes} bytes of data, and there are {present}",
            tuple(&shape)
        );
        let ignored = (present > bytes as u64)
            .then(|| format!("the data after an array of shape {} is ignored", tuple(&shape)));
        let array = Array { shape, fortran, element, store };
        Ok(Input { warnings: Vec::from_iter(ignored), ..Input::new(array, Kind::Npy) })
    }
}

fn element_of(descr: &str) -> Result<Element> {
    let code = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    if let Some(&(_, of)) = TYPES.iter().find(|row| row.0.contains(&code)) {
        return Ok(Element { of, swapped: descr.starts_with(ORDERS[1]) });
    }
    let kind = match code.chars().next() {
        Some('O') => "object",
        Some('S' | 'U' | 'a') => "string",
        Some('M' | 'm') => "date and time",
        Some('f') if matches!(code, "f12" | "f16") => "long double",
        Some('c') if matches!(code, "c24" | "c32") => "complex long double",
        _ => "such",
    };
    bail!("its dtype is {}, and {kind} arrays are not supported", quoted(descr))
}

/// The unread part of a header.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        format!("the header is damaged: expected {what} at {}", quoted(self.0.trim()))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.eat(token), self.expected(&quoted(token)));
        Ok(())
    }

    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn string(&mut self) -> Result<&'a str> {
        // Python 2 marks a string that is not bytes.
        self.eat("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let parts = quote.and_then(|quote| self.0.split_once(quote));
        let (string, rest) = parts.with_context(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = self.eat("True");
        ensure!(value || self.eat("False"), self.expected("True or False"));
        Ok(value)
    }

    fn extent(&mut self) -> Result<usize> {
        let text = self.0.trim_start();
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let extent = text[..text.len() - rest.len()].parse().ok();
        let extent = extent.with_context(|| self.expected("a dimension"))?;
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        Ok(extent)
    }
}
