//! The SUNDIALS modules, with the real CVODE.

use std::path::Path;

use anyhow::Result;

use super::{BEHAVED, C_FLAGS, Tree, expect, run};

const AGREE: &str = "the cells agree";

impl Tree<'_> {
    /// Checks them with the SUNDIALS under `prefix`, or else with the system's.
    pub(super) fn sundials(&self, prefix: Option<&Path>) -> Result<()> {
        let (name, build) = (
            prefix.map_or("the system".into(), |it| it.display().to_string()),
            tempfile::tempdir_in(self.work)?,
        );
        let mut configure = self.command("cmake");
        configure.arg("-S").arg(self.root.join("tests/embed/sundials")).arg("-B").arg(build.path());
        configure.arg(format!("-DCMAKE_C_FLAGS=-O2 {}", C_FLAGS.join(" ")));
        configure
            .env("CMAKE_PREFIX_PATH", &self.prefix)
            .envs(prefix.map(|it| ("SUNDIALS_ROOT", it)));
        run(&mut configure)?;
        run(self.command("cmake").arg("--build").arg(build.path()))?;

        let [calls, device, robertson] =
            ["calls", "device", "example/robertson"].map(|name| build.path().join(name));
        let check = |what| format!("{what}, with the SUNDIALS of {name}");
        expect(&check("the matrix and the solver"), &mut self.command(&calls), BEHAVED)?;
        expect(&check("device vectors, simulated"), self.simulated(calls).arg("cuda:0"), BEHAVED)?;
        expect(&check("Robertson's kinetics"), &mut self.command(robertson), AGREE)?;
        expect(&check("the same on a simulated GPU"), self.simulated(device).arg("cuda:0"), AGREE)
    }
}
