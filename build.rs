//! Compiles a bundle of kernels into the library for each method whose feature is on.

#[path = "build/probes.rs"]
mod probes;

use std::{env, fs};

use lanesolve_kernels::internals::{Sizes, bundle};
use lanesolve_ops::Method;

const SIZES: &str = "LANESOLVE_SIZES";

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={}", format!("{error:#}").replace('\n', " "));
    }
}

fn build() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={SIZES}");
    let list = env::var_os(SIZES).unwrap_or_default();
    let sizes: Sizes = anyhow::Context::context(list.to_string_lossy().parse(), SIZES)?;
    let sizes = sizes.with_complex(cfg!(feature = "complex"));
    if cfg!(feature = "cli") {
        lanesolve_llvm::embed("probes", |_| probes::kernels())?;
    }
    let (features, mut bundles) = (env::var("CARGO_CFG_FEATURE")?, String::new());
    for method in Method::ALL {
        let embed = |name| lanesolve_llvm::embed(name, |target| bundle(method, target, &sizes));
        bundles += &match method.feature() {
            None => embed("catalogue").map(|()| "Some(CATALOGUE),".to_owned())?,
            Some(name) if features.split(',').any(|feature| feature == name) => embed(name)
                .map(|()| format!("Some(lanesolve_runtime::include_bundle!({name:?})),"))?,
            Some(_) => "None,".to_owned(),
        };
    }
    Ok(fs::write(env::var("OUT_DIR")? + "/bundles.rs", format!("[{bundles}]"))?)
}
