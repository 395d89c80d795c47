//! A bundle as files: `TARGET/KERNEL.ll` beside its code, and `manifest.json`.

use std::path::Path;

use lanesolve_abi::Target;
use lanesolve_abi::internals::{Arch, ParamKind};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::{Bundle, Compiled, Error, write};

impl Bundle {
    /// Writes the IR and the code of every kernel below `folder`, and a manifest that lists them.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        self.kernels.par_iter().try_for_each(|kernel| {
            write(&folder.join(kernel.file(true)), kernel.ir())?;
            write(&folder.join(kernel.file(false)), kernel.code())
        })?;
        let image = |(target, kernels): (&Target, Vec<&Compiled>)| {
            let kernels: Vec<_> = kernels.into_iter().map(describe).collect();
            json!({ "target": target.name, "needs": needs(target), "kernels": kernels })
        };
        let images: Vec<_> = self.images().into_iter().map(image).collect();
        write(
            &folder.join("manifest.json"),
            format!("{:#}\n", json!({ "bundle": self.name, "images": images })),
        )
    }
}

fn needs(target: &Target) -> Value {
    match target.arch {
        Arch::Nvptx { sm, ptx } => json!({ "family": "nvptx", "sm": sm, "ptx": ptx }),
        Arch::Amdgcn { wave, code_object, family } => {
            let chips = if family.is_empty() { &[target.name] } else { family };
            json!({ "family": "amdgcn", "chips": chips, "wave": wave, "code_object": code_object })
        }
        Arch::Cpu { machine, features, .. } => {
            json!({ "family": "cpu", "machine": machine, "features": features })
        }
    }
}

fn describe(compiled: &Compiled) -> Value {
    let signature = &compiled.signature;
    let param = |(name, kind): &(String, ParamKind)| {
        let ty = match kind {
            ParamKind::Value(scalar) => format!("{scalar:?}"),
            ParamKind::Pointer(scalar) => format!("*{scalar:?}"),
        };
        json!({ "name": name, "type": ty.to_lowercase() })
    };
    let tags: Map<_, _> =
        compiled.kernel.tags.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    json!({
        "name": compiled.name(),
        "symbol": compiled.symbol,
        "ir": compiled.file(true),
        "code": compiled.file(false),
        "params": signature.params.iter().map(param).collect::<Vec<_>>(),
        "block_lanes": signature.block_lanes,
        "shared_bytes": signature.shared_bytes,
        "cooperative": signature.cooperative,
        "tags": tags,
    })
}
