//! A result on its way to a file or to standard output.
//!
//! Regions arrive in any order. Those of a .npy file go straight to their places in it; for any
//! other destination they gather in a temporary store, so that nothing is printed before all is
//! known. Numbers in text have the fewest digits that read back as the same bits, and a
//! complex one is one word, such as `1.5-2.0j`.

use std::cell::RefCell;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::ser::{Error, Serialize, Serializer};

use crate::array::{Array, bytes_of};
use crate::element::{Element, Native, Type};
use crate::staged::{self, Staged};
use crate::{message::tuple, npy, npz::split_member, region::Region, store::Store};
use crate::{values::Values, with_native};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Market,
    Text { separator: char },
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let extension = split_member(path).0.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str().unwrap_or_default() {
            "npy" => Self::Npy,
            "mtx" => Self::Market,
            "csv" => Self::Text { separator: ',' },
            "tsv" => Self::Text { separator: '\t' },
            other @ ("npz" | "mat" | "h5" | "hdf5" | "xls" | "xlsx" | "json" | "gz" | "zip") => {
                bail!(".{other} is not an output format; use .npy, .mtx, .csv, .tsv or .txt")
            }
            _ => Self::Text { separator: ' ' },
        })
    }
}

enum Destination {
    File(Staged),
    /// Something that cannot be replaced, such as a pipe or a terminal.
    Stream(File),
}

impl Destination {
    fn of(path: Option<&Path>) -> Result<Self> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let Some(path) = path else { return Ok(Self::Stream(stdout)) };
        Ok(match fs::metadata(path) {
            // The shell may have opened it to append.
            Ok(old) if is_same(&old, &stdout.metadata()?) => Self::Stream(stdout),
            Ok(old) if !old.is_file() => Self::Stream(File::options().write(true).open(path)?),
            _ => Self::File(Staged::new(path)?),
        })
    }
}

/// An array that is being computed. Dropping it leaves its destination as it was.
pub struct Output {
    array: Array,
    /// The numbers in a row of text.
    width: usize,
    format: Format,
    destination: Destination,
    name: String,
}

impl Output {
    /// Prepares an array of a [`Native`] type, with `entry` for each system of `batch`, for `path`
    /// or standard output.
    pub fn create(path: Option<&Path>, of: Type, batch: &[usize], entry: &[usize]) -> Result<Self> {
        let name = path.map_or("the result".to_owned(), |path| path.display().to_string());
        let create = || {
            let format = path.map_or(Ok(Format::Text { separator: ' ' }), Format::of)?;
            let (shape, element) = ([batch, entry].concat(), Element { of, swapped: false });
            let bytes = bytes_of(&shape, element)?;
            let destination = Destination::of(path)?;
            let store = match (&destination, format) {
                (Destination::File(staged), Format::Npy) => {
                    let (mut file, header) = (staged.file.try_clone()?, npy::header(&shape, of));
                    file.write_all(&header)?;
                    Store::File { file, start: header.len() as u64 }
                }
                _ => Store::temporary(bytes)?,
            };
            // As NumPy's savetxt does, one dimension makes a column.
            let width = if shape.len() > 1 { entry.last().map_or(1, |&last| last) } else { 1 };
            let array = Array { shape, fortran: false, element, store };
            let name = name.clone();
            anyhow::Ok(Self { array, width, format, destination, name })
        };
        create().with_context(|| format!("cannot write {name}"))
    }

    /// Stores the results of the systems in `region`.
    pub fn write(&mut self, region: &Region, values: &Values) -> Result<()> {
        with_native!(values.of(), T => self.array.write::<T>(region, values.as_slice()))
            .with_context(|| format!("cannot write {}", self.name))
    }

    /// Completes the output. A file has yet to be committed.
    pub fn finish(self) -> Result<Option<Staged>> {
        match &self.destination {
            Destination::File(staged) if self.format == Format::Npy => staged.sync(),
            Destination::File(staged) => self.print(&staged.file).and_then(|()| staged.sync()),
            Destination::Stream(stream) => self.print(stream),
        }
        .with_context(|| format!("cannot write {}", self.name))?;
        Ok(match self.destination {
            Destination::File(staged) => Some(staged),
            Destination::Stream(_) => None,
        })
    }

    fn print(&self, file: &File) -> io::Result<()> {
        with_native!(self.array.element.of, T => self.print_as::<T>(file))
    }

    fn print_as<T: Native>(&self, file: &File) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        let (shape, width) = (&self.array.shape, self.width);
        let count: usize = shape.iter().product();
        match self.format {
            Format::Npy => {
                out.write_all(&npy::header(shape, T::TYPE))?;
                for value in self.values::<T>(0, count, 1) {
                    out.write_all(bytemuck::bytes_of(&value?))?;
                }
            }
            Format::Text { separator } => {
                for (index, value) in self.values::<T>(0, count, 1).enumerate() {
                    let end = if (index + 1) % width == 0 { '\n' } else { separator };
                    value?.print(&mut out)?;
                    write!(out, "{end}")?;
                }
            }
            Format::Market => {
                let field = match T::TYPE {
                    Type::I32 => "integer",
                    Type::C32 | Type::C64 => "complex",
                    _ => "real",
                };
                let rows = count.checked_div(width).unwrap_or(0);
                writeln!(out, "%%MatrixMarket matrix array {field} general")?;
                writeln!(out, "% The rows of an array of shape {}\n{rows} {width}", tuple(shape))?;
                for value in (0..width).flat_map(|column| self.values(column, rows, width)) {
                    for (index, part) in
                        bytemuck::cast_slice::<T, T::Part>(&[value?]).iter().enumerate()
                    {
                        out.write_all(&b" "[..index])?;
                        part.print(&mut out)?;
                    }
                    writeln!(out)?;
                }
            }
        }
        out.flush()
    }

    /// `count` numbers, `step` apart, from position `start` on.
    fn values<T: Native>(
        &self,
        start: usize,
        count: usize,
        step: usize,
    ) -> impl Iterator<Item = io::Result<T>> {
        const PIECE: usize = 1 << 12;
        let (mut piece, per_piece) = (Vec::new(), PIECE.div_ceil(step));
        (0..count).map(move |index| {
            if index % per_piece == 0 {
                piece.resize((per_piece.min(count - index) - 1) * step + 1, T::zeroed());
                self.array.read_at(start + index * step, &mut piece)?;
            }
            Ok(piece[index % per_piece * step])
        })
    }
}

/// Nested sequences, one level for each dimension. A complex number is a sequence of its two parts.
impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let count = self.array.shape.iter().product();
        // Extents beside a 0 cost a file nothing, and could ask for brackets without end.
        let shape: &[usize] = if count == 0 { &[0] } else { &self.array.shape };
        with_native!(self.array.element.of, T => {
            Nested { shape, values: &RefCell::new(self.values::<T>(0, count, 1)) }.serialize(serializer)
        })
    }
}

/// The next values of an iterator, as an array of `shape`.
struct Nested<'a, I> {
    shape: &'a [usize],
    values: &'a RefCell<I>,
}

impl<T: Serialize, I: Iterator<Item = io::Result<T>>> Serialize for Nested<'_, I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some((&extent, shape)) = self.shape.split_first() else {
            let value = self.values.borrow_mut().next().expect("the shape counts the values");
            return value.map_err(S::Error::custom)?.serialize(serializer);
        };
        serializer.collect_seq((0..extent).map(|_| Nested { shape, values: self.values }))
    }
}

/// Refuses outputs that would replace an input or one another, under whatever name.
pub fn ensure_distinct(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        let name = output.display();
        match fs::metadata(output) {
            Ok(old) if !old.is_file() => continue,
            Ok(old) => {
                for input in inputs {
                    ensure!(
                        !fs::metadata(split_member(input).0).is_ok_and(|file| is_same(&file, &old)),
                        "the output {name} would replace the input {}; give it another name",
                        input.display()
                    );
                }
            }
            Err(_) => {}
        }
        let place = |path| staged::resolve(path).ok();
        let taken = |own| outputs[..index].iter().any(|other| place(other).as_ref() == Some(&own));
        ensure!(!place(output).is_some_and(taken), "{name} is given for two outputs");
    }
    Ok(())
}

fn is_same(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}
