//! A program that holds still while a test looks at it with `vkpick ps`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::*;

pub const IRIS: &str = "Intel(R) Iris(R) Xe Graphics (ADL GT2)";
pub const RTX: &str = "NVIDIA GeForce RTX 3060 Laptop GPU";

/// A shell's way to hold as the headless program does.
pub const HOLD_IN_SHELL: &str = r#"echo "REPORT {\"holding\": $$}"; read -r line; true"#;

pub fn instance() -> Value {
    json!({ "instance": { "api": 3 } })
}

/// The steps of a program that takes the device at this place in its list.
pub fn takes(place: usize) -> Value {
    json!([instance(), { "device": place }])
}

/// The headless program's argument.
pub fn job_of(steps: Value) -> String {
    json!({ "scenario": { "steps": steps } }).to_string()
}

pub struct Held {
    child: Child,
    output: BufReader<ChildStdout>,
    /// Of the process that is holding, in its own namespace.
    pub pid: u64,
    reports: Vec<Value>,
}

impl Held {
    #[track_caller]
    pub fn start(world: &World, variables: &[&str], steps: Value) -> Self {
        let variables = variables.iter().map(|pair| pair.split_once('=').unwrap());
        Self::spawn(world.command(headless()).arg(job_of(steps)).envs(variables))
    }

    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut held = Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            pid: 0,
            reports: Vec::new(),
        };
        held.wait_until_it_holds();
        held
    }

    #[track_caller]
    fn wait_until_it_holds(&mut self) {
        for line in (&mut self.output).lines() {
            let line = line.unwrap();
            let report: Value = serde_json::from_str(line.trim_start_matches("REPORT ")).unwrap();
            if let Some(pid) = report["holding"].as_u64() {
                self.pid = pid;
                return;
            }
            self.reports.push(report);
        }
        panic!(
            "it ended with {:?} after {:?}",
            self.child.wait(),
            self.reports
        );
    }

    /// Lets it go on to where it holds next.
    #[track_caller]
    pub fn resume(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
        self.wait_until_it_holds();
    }

    /// The last value that it has reported under this name.
    #[track_caller]
    pub fn reported(&self, name: &str) -> &Value {
        self.reports
            .iter()
            .rev()
            .find_map(|report| report.get(name))
            .unwrap()
    }

    /// Each descriptor's path under /proc, and what it stands for.
    pub fn descriptors(&self) -> Vec<(PathBuf, String)> {
        let mut descriptors = Vec::new();
        for entry in fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap() {
            let path = entry.unwrap().path();
            let target = fs::read_link(&path).unwrap().display().to_string();
            descriptors.push((path, target));
        }
        descriptors
    }

    /// The paths under /proc of the records that it has open.
    pub fn records(&self) -> Vec<PathBuf> {
        let mut descriptors = self.descriptors();
        descriptors.retain(|(_, target)| target.contains("memfd:vkpick"));
        descriptors.into_iter().map(|(path, _)| path).collect()
    }

    pub fn rows(&self, world: &World) -> Vec<Vec<String>> {
        rows_of(self.pid, &world.vkpick(&["ps"]).ok())
    }

    /// The GPU and WHY of its only row.
    #[track_caller]
    pub fn row(&self, world: &World) -> [String; 2] {
        let rows = self.rows(world);
        assert_eq!(rows.len(), 1, "{rows:?}");
        [rows[0][2].clone(), rows[0][3].clone()]
    }

    #[track_caller]
    pub fn json(&self, world: &World) -> Value {
        json_of(world, "pid", &json!(self.pid))
    }

    pub fn details(&self, world: &World) -> Outcome {
        world.vkpick(&["ps", &self.pid.to_string()]).ok()
    }

    /// Asserts that it has no record, and that `ps` gives a cause with these words.
    #[track_caller]
    pub fn has_no_record(&self, world: &World, parts: &[&str]) {
        let [gpu, why] = self.row(world);
        assert!(
            gpu == "-" && parts.iter().all(|part| why.contains(part)),
            "wanted {parts:?}: {gpu}, {why}"
        );
        let process = self.json(world);
        assert_eq!(
            [&process["layer"], &process["devices"], &process["remarks"]],
            [&json!(false), &json!([]), &json!([why])]
        );
    }
}

/// Whatever a test has looked at, the program must end well.
impl Drop for Held {
    fn drop(&mut self) {
        let status = self.child.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "{status}");
    }
}

/// The cells after the PID. `ps` also lists the programs of other tests.
pub fn rows_of(pid: u64, table: &Outcome) -> Vec<Vec<String>> {
    let start = format!("{pid} ");
    let mut rows = Vec::new();
    for row in table
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix(&start))
    {
        let cells = row
            .split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty());
        rows.push(cells.map(str::to_owned).collect());
    }
    rows
}

/// The process in `ps --json` whose field has this value.
#[track_caller]
pub fn json_of(world: &World, field: &str, value: &Value) -> Value {
    let all: Value = serde_json::from_str(&world.vkpick(&["ps", "--json"]).ok().stdout).unwrap();
    let processes = all["processes"].as_array().unwrap();
    let found = processes.iter().find(|process| process[field] == *value);
    found
        .unwrap_or_else(|| panic!("no {field} is {value} in {all}"))
        .clone()
}

/// One field of each of a process's devices.
pub fn each(process: &Value, field: &str) -> Value {
    let devices = process["devices"].as_array().unwrap();
    devices.iter().map(|device| device[field].clone()).collect()
}

pub fn iris_cell() -> String {
    format!("{IRIS} (00:00.0)")
}

pub fn rtx_cell() -> String {
    format!("{RTX} (01:00.0)")
}
