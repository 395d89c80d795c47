//! A scratch directory to run the command in, and a .npy writer and reader of the tests' own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use lanesolve_sim::Sim;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_lanesolve");

pub(crate) struct Desk(TempDir, Option<Sim>);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap(), None)
    }

    /// A desk on a simulated machine.
    pub(crate) fn on(machine: Sim) -> Self {
        Self(TempDir::new().unwrap(), Some(machine))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in the directory, hidden ones too, in order.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
        names.sort();
        names.into_iter().map(|name| name.into_string().unwrap()).collect()
    }

    /// A shell in the directory, where `$0` is the command and it runs on the CPU.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = self.1.as_ref().map_or_else(|| Command::new("sh"), |it| it.command("sh"));
        command.args(["-c", script, BINARY]).current_dir(self.0.path());
        command.env("LANESOLVE_DEVICE", "host").env("RAYON_NUM_THREADS", "2");
        command.env_remove("LANESOLVE_OFFLOAD").env_remove("OMP_TARGET_OFFLOAD");
        command
    }

    pub(crate) fn script(&self, script: &str) -> Run {
        let output = self.shell(script).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.script(&format!("exec \"$0\" {arguments}"))
    }

    /// The numbers in a file, which must have two rows, as the command reads them.
    pub(crate) fn read_as_b(&self, name: &str) -> Run {
        self.put("identity.txt", "1 0\n0 1\n").run(&format!("solve identity.txt {name}"))
    }

    /// The header and the data of a .npy file.
    pub(crate) fn load<T: bytemuck::Pod>(&self, name: &str) -> (String, Vec<T>) {
        let bytes = self.get(name);
        assert_eq!(&bytes[..8], b"\x93NUMPY\x01\x00");
        let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        assert_eq!((start % 64, bytes[start - 1]), (0, b'\n'));
        let header = str::from_utf8(&bytes[10..start]).unwrap().trim_end();
        (header.to_owned(), bytemuck::pod_collect_to_vec(&bytes[start..]))
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{words:?} is not in {self:#?}");
        self
    }

    /// Checks for a warning with these words.
    #[track_caller]
    pub(crate) fn warns(self, words: &str) -> Self {
        let found = self.err.lines().any(|it| it.starts_with("warning: ") && it.contains(words));
        assert!(found, "no warning has {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn without_warning(self) -> Self {
        assert!(!self.err.contains("warning: "), "{self:#?}");
        self
    }

    /// Checks for exit status 1, no result, and one line with these words.
    #[track_caller]
    pub(crate) fn refuses(self, words: &str) {
        let run = self.exits(1).says(words);
        assert!(run.out.is_empty() && run.err.starts_with("error: "), "{run:#?}");
        assert_eq!(run.err.lines().count(), 1, "{run:#?}");
    }

    /// The numbers printed by a run that succeeded.
    #[track_caller]
    pub(crate) fn numbers(self) -> Vec<f64> {
        self.exits(0).out.split_whitespace().map(|number| number.parse().unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub(crate) fn header(descr: &str, fortran: bool, shape: &str) -> String {
    let order = if fortran { "True" } else { "False" };
    format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
}

pub(crate) fn npy_file(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32 + 1).to_le_bytes();
    let length = if version == 1 { &length[..2] } else { &length };
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), b"\n", data].concat()
}

/// A .npy file of f64 in C order.
pub(crate) fn npy(shape: &str, values: &[f64]) -> Vec<u8> {
    npy_file(1, &header("<f8", false, shape), bytemuck::cast_slice(values))
}
