//! The elementary functions, each in a kernel for each type.

use lanesolve_llvm::{Block, Kernel, Real};

pub(crate) fn kernels() -> Vec<Kernel> {
    let both = |name| [kernel::<f32>(name), kernel::<f64>(name)];
    ["exp", "ln", "pow", "sin", "cos", "tanh", "floor"].into_iter().flat_map(both).collect()
}

/// Only `pow` reads `y`.
fn kernel<T: Real>(name: &'static str) -> Kernel {
    let symbol = format!("{name}_{}", std::any::type_name::<T>());
    Kernel::new(symbol, Block::vector::<T>(64), move |k| {
        let (len, i) = (k.param::<i64>("len"), k.grid_lane());
        let [x, y, results] = ["x", "y", "results"].map(|name| k.pointer::<T>(name).at(i));
        k.when(i.lt(len), || {
            let x = x.load();
            results.store(match name {
                "exp" => x.exp(),
                "ln" => x.ln(),
                "pow" => x.pow(y.load()),
                "sin" => x.sin(),
                "cos" => x.cos(),
                "tanh" => x.tanh(),
                _ => x.floor(),
            });
        });
    })
}
