//! A linked code object: its metadata, its kernel descriptors and the text of its kernels.

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectKind, ObjectSegment, ObjectSymbol, elf};
use serde::Deserialize;

use crate::disassembler::{Line, disassemble};
use crate::processor::Generation;
use crate::registers::Denormals;
use crate::syntax::Result;

const NT_AMDGPU_METADATA: u32 = 32;
/// Far above any code object of ours; it bounds what a damaged header can allocate.
const MAX_IMAGE_BYTES: u64 = 1 << 28;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct KernelMetadata {
    #[serde(rename = ".name")]
    pub(crate) name: String,
    #[serde(rename = ".symbol")]
    descriptor: String,
    #[serde(rename = ".args", default)]
    pub(crate) arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub(crate) argument_bytes: usize,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub(crate) max_block_lanes: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Argument {
    #[serde(rename = ".offset")]
    pub(crate) offset: usize,
    #[serde(rename = ".size")]
    pub(crate) bytes: usize,
    #[serde(rename = ".value_kind")]
    pub(crate) kind: String,
}

/// The fields of a kernel descriptor that decide how a wave starts.
#[derive(Clone, Debug)]
pub(crate) struct Descriptor {
    pub(crate) shared_bytes: u32,
    pub(crate) private_bytes: u32,
    pub(crate) denormals: Denormals,
    /// The scalar registers that receive these values.
    pub(crate) dispatch_pointer: Option<usize>,
    pub(crate) argument_pointer: Option<usize>,
    pub(crate) block_index: [Option<usize>; 3],
    /// Whether the waves of a block may run on two compute units, each with a cache of its own.
    pub(crate) spans_two_units: bool,
    entry_offset: i64,
}

impl Descriptor {
    fn parse(bytes: &[u8; 64], generation: Generation) -> Result<Self> {
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let (resources1, resources2, resources3) = (word(48), word(52), word(44));
        let (properties, preloaded) = (word(56) & 0xffff, word(56) >> 16);
        let bit = |word: u32, bit: usize| word >> bit & 1 != 0;
        let unsupported = [
            (resources1 >> 12 & 15 != 0, "a directed rounding mode"),
            (generation < Generation::Gfx12 && !bit(resources1, 23), "IEEE mode switched off"),
            (!generation.is_rdna() && bit(resources3, 16), "split workgroups"),
            (bit(properties, 10) != generation.is_rdna(), "the other wave size"),
            (bit(properties, 11), "a dynamic stack"),
            (preloaded != 0, "preloaded arguments"),
        ];
        if let Some((_, what)) = unsupported.iter().find(|(asked, _)| *asked) {
            return Err(format!("the descriptor asks for {what}, which is not simulated"));
        }
        // The enabled ones of these come first: the scratch buffer, then pointers to the dispatch
        // packet, the queue and the arguments. The block's index follows all the user registers.
        let user = |index: usize| {
            let earlier = [4, 2, 2].into_iter().zip(0..index).filter(|&(_, i)| bit(properties, i));
            bit(properties, index).then(|| earlier.map(|(count, _)| count).sum())
        };
        let block_index = [7, 8, 9].map(|axis| {
            let earlier = (7..axis).filter(|&earlier| bit(resources2, earlier)).count();
            bit(resources2, axis).then_some((resources2 >> 1 & 31) as usize + earlier)
        });
        Ok(Self {
            shared_bytes: word(0),
            private_bytes: word(4),
            denormals: Denormals(resources1 >> 16 & 15),
            dispatch_pointer: user(1),
            argument_pointer: user(3),
            block_index,
            spans_two_units: generation.is_rdna() && bit(resources1, 29),
            entry_offset: i64::from_le_bytes(bytes.as_chunks().0[2]),
        })
    }
}

/// A kernel before it is decoded.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The instructions, in the order of their addresses.
    pub lines: Vec<Line>,
    pub(crate) metadata: KernelMetadata,
    pub(crate) descriptor: Descriptor,
}

/// A disassembled code object. A test may edit its lines before loading it.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// The chip or the family that it was compiled for.
    pub processor: String,
    /// Its kernels.
    pub kernels: Vec<Listing>,
    pub(crate) generation: Generation,
    /// The segments, each at its address. Kernels read their constant tables from it.
    pub(crate) image: Vec<u8>,
}

impl CodeObject {
    /// Reads an ELF file, or says what is wrong with it.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = |error: object::Error| format!("not an AMD code object: {error}");
        let file = ElfFile64::<Endianness>::parse(bytes).map_err(damaged)?;
        let machine = file.elf_header().e_machine.get(file.endian());
        if machine != elf::EM_AMDGPU || file.kind() != ObjectKind::Dynamic {
            return Err("not a linked AMD code object".into());
        } else if file.dynamic_relocations().is_some_and(|mut all| all.next().is_some()) {
            return Err("dynamic relocations are not simulated".into());
        }
        let note = metadata_note(&file).map_err(damaged)?.ok_or("the metadata note is missing")?;
        let Metadata { target, kernels } =
            rmp_serde::from_slice(note).map_err(|error| format!("bad metadata: {error}"))?;
        let processor = target.strip_prefix("amdgcn-amd-amdhsa--").unwrap_or(&target).to_owned();
        let generation =
            Generation::of(&processor).ok_or_else(|| format!("unknown target {target:?}"))?;

        let mut image = Vec::new();
        for segment in file.segments() {
            let (start, data) = (segment.address() as usize, segment.data().map_err(damaged)?);
            if segment.address() > MAX_IMAGE_BYTES {
                return Err(format!("a segment starts at {start:#x}, above {MAX_IMAGE_BYTES:#x}"));
            }
            image.resize(image.len().max(start + data.len()), 0);
            image[start..][..data.len()].copy_from_slice(data);
        }
        let symbol = |name: &str| {
            let found = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name));
            let located = found.and_then(|symbol| {
                let bytes =
                    image.get(symbol.address() as usize..)?.get(..symbol.size() as usize)?;
                Some((symbol.address(), bytes))
            });
            located.ok_or_else(|| format!("the symbol {name:?} is missing"))
        };
        let kernels = kernels.into_iter().map(|metadata| {
            let (address, descriptor) = symbol(&metadata.descriptor)?;
            let descriptor = descriptor.try_into().map_err(|_| "a descriptor has 64 bytes")?;
            let descriptor = Descriptor::parse(descriptor, generation)?;
            let (entry, code) = symbol(&metadata.name)?;
            if address.wrapping_add_signed(descriptor.entry_offset) != entry {
                return Err(format!("the descriptor of {:?} points elsewhere", metadata.name));
            }
            Ok(Listing { lines: disassemble(&processor, code, entry)?, metadata, descriptor })
        });
        let kernels = kernels.collect::<Result<_>>()?;
        Ok(Self { processor, kernels, generation, image })
    }
}

fn metadata_note<'a>(file: &ElfFile64<'a>) -> object::Result<Option<&'a [u8]>> {
    for header in file.elf_program_headers() {
        for note in header.notes(file.endian(), file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(file.endian()) == NT_AMDGPU_METADATA {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}
