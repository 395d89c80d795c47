//! The solver inside a user's own loop or kernel: the C++ header and the device library, built with
//! the commands that the manual gives.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{BEHAVED, C_FLAGS, SOLVED, Tree, expect, run};
use crate::tool::{NVCC_12, NVCC_13};
use crate::{device_library, nvidia};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];
const PLASTICITY: &str = "examples/plasticity/header/main.cpp";
/// A wrong Jacobian would find the same stresses, in more iterations.
const AGREED: &str = "points agree with the radial return, after 2.2";

impl Tree<'_> {
    pub(super) fn device_library(&self) -> Result<()> {
        let folder = self.pkg_config(&["--variable=devicedir"])?.concat();
        let object = format!("{folder}/{}.o", device_library::baseline()?.name);
        let flags = [&C_FLAGS[..], &[&object]].concat();
        let example = self.build("cc", &flags, "examples/c/in_place.c")?;
        expect("the device library on the host", &mut self.command(example), SOLVED)
    }

    pub(super) fn header(&self) -> Result<()> {
        let eigen = run(self.command("pkg-config").args(["--cflags", "eigen3"]))?;
        let eigen = eigen.trim().replace("-I", "-isystem");
        let (types, factors) = ("tests/embed/header/types.cpp", "tests/embed/header/factors.cpp");
        for (check, compiler, flags, source, expected) in [
            ("arrays, views and Eigen", "g++", &["-std=c++17", &eigen][..], types, BEHAVED),
            (
                "mdspan",
                "clang++-19",
                &["-std=c++23", "-stdlib=libc++", &eigen],
                types,
                "with mdspan, all calls behaved",
            ),
            ("the library's factors", "g++", &["-std=c++17", "-O2"], factors, BEHAVED),
            ("plasticity", "g++", &["-std=c++17", "-O2"], PLASTICITY, AGREED),
        ] {
            let program = self.build(compiler, &[flags, &STRICT].concat(), source)?;
            expect(&format!("the C++ header: {check}"), &mut self.command(program), expected)?;
        }
        Ok(())
    }

    /// The programs are linked but not run, since CUDA's runtime does not work with the simulator.
    pub(super) fn nvcc(&self) -> Result<()> {
        for tool in [NVCC_12, NVCC_13] {
            match tool.find() {
                Ok(nvcc) => self.cuda_examples(&nvcc)?,
                Err(reason) => println!("the CUDA examples: {reason}"),
            }
        }
        let Ok(nvcc) = NVCC_12.find() else { return Ok(()) };
        let mut configure = self.command("cmake");
        configure.arg("-S").arg(self.root.join("examples/cuda")).env("CUDACXX", nvcc);
        configure.args(["-B", "cuda", "-DCMAKE_CUDA_ARCHITECTURES=80-real;90"]);
        run(configure.env("CMAKE_PREFIX_PATH", &self.prefix))?;
        run(self.command("cmake").args(["--build", "cuda"]))?;
        println!("passed: CMake links the CUDA examples");
        Ok(())
    }

    fn cuda_examples(&self, path: &Path) -> Result<()> {
        let nvcc = |flags: &str, source: &Path| {
            let mut nvcc = self.command(path);
            nvcc.args(["-arch=sm_90", "-Werror=all-warnings", "-I"])
                .arg(self.prefix.join("include"));
            // NVIDIA's Python packages keep the runtime where nvcc does not look.
            nvcc.arg("-L").arg(path.with_file_name("../lib"));
            run(nvcc.args(flags.split(' ')).arg(source))
        };
        let [library, header, plasticity] =
            ["examples/cuda/library.cu", "examples/cuda/header.cu", PLASTICITY]
                .map(|it| self.root.join(it));
        nvcc("-dc -o lanesolve.o", &self.prefix.join("lib/lanesolve/nvptx.ptx"))?;
        nvcc("-rdc=true lanesolve.o -o library", &library)?;
        nvcc("-std=c++17 -o header", &header)?;
        nvcc("-std=c++17 -x cu -o plasticity", &plasticity)?;
        println!("passed: {} links the CUDA examples", path.display());

        let launcher = self.build("cc", &[], "tests/embed/device/launch.c")?;
        let launch = |source, job: &str| {
            nvcc("-std=c++17 -x cu -ptx -o image", source)?;
            let ptx = fs::read_to_string(self.work.join("image"))?;
            ensure!(!ptx.contains("__local_depot"), "{} needs a stack", source.display());
            let mut launch = self.simulated(&launcher);
            launch.envs(nvidia::simulator_settings(self.work));
            run(launch.args(job.split(' ')).args(["cuda", "image"]))
        };
        let cells = self.work.join("cells");
        fs::write(&cells, [0xff; 6 * 64])?;
        launch(&header, "solve_cells cells 6 0 2 32")?;
        let found = fs::read(cells)?;
        let found: Vec<_> = found.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)).collect();
        let is_solved =
            |it: &[f64]| it[7] == 0.0 && it[..7].iter().all(|x| (x - 1.0).abs() < 1e-14);
        ensure!(found.chunks(8).all(is_solved), "the cells have {found:?}");
        println!("passed: a group solves each cell, simulated");

        let points = self.build("g++", &["-std=c++17"], "tests/embed/header/plasticity.cpp")?;
        run(self.command(&points).args(["draw", "points", "3000"]))?;
        launch(&plasticity, "update_points points 3000 0 24 128")?;
        expect(
            "plasticity, simulated",
            self.command(points).args(["check", "points", "3000"]),
            AGREED,
        )
    }
}
