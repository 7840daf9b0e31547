//! What a program did.

use std::process::Output;

use serde_json::Value;

pub const INITIALIZATION_FAILED: i64 = -3;

const PREFIXES: [&str; 3] = ["vkpick: ", "error: ", "warning: "];

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array()
        .unwrap_or_else(|| panic!("{list} is no list"))
        .iter()
        .map(|item| item.as_str().unwrap().to_owned())
        .collect()
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The headless program's reports.
    pub fn reports(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .filter_map(|line| line.strip_prefix("REPORT "))
            .map(|json| serde_json::from_str(json).unwrap())
            .collect()
    }

    pub fn report(&self) -> Value {
        self.reports()
            .pop()
            .unwrap_or_else(|| panic!("no report in {self:?}"))
    }

    pub fn devices(&self) -> Vec<String> {
        strings(&self.report()["devices"])
    }

    pub fn result(&self) -> i64 {
        self.report()["result"].as_i64().unwrap()
    }

    /// The errors and warnings of the layer and of the command, without their prefix.
    pub fn messages(&self) -> Vec<&str> {
        self.stderr
            .lines()
            .filter_map(|line| PREFIXES.iter().find_map(|prefix| line.strip_prefix(prefix)))
            .collect()
    }

    #[track_caller]
    pub fn said_once(&self, parts: &[&str]) {
        let messages = self.messages();
        assert!(
            messages.len() == 1 && parts.iter().all(|part| messages[0].contains(part)),
            "wanted {parts:?} in one message: {messages:#?}"
        );
    }

    #[track_caller]
    pub fn said(&self, parts: &[&str]) {
        let messages = self.messages();
        assert!(
            messages
                .iter()
                .any(|message| parts.iter().all(|part| message.contains(part))),
            "wanted {parts:?}: {messages:#?}"
        );
    }

    #[track_caller]
    pub fn printed(&self, parts: &[&str]) {
        assert!(
            parts.iter().all(|part| self.stdout.contains(part)),
            "wanted {parts:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
    }

    /// The drivers that were mapped, sorted, in a program that ran with LD_DEBUG=files.
    pub fn drivers(&self) -> String {
        let paths = self
            .stderr
            .lines()
            .filter_map(|line| Some(line.split_once("calling init: ")?.1));
        let simulated = |path: &str| Some(path.split_once("/drivers/lib")?.1.replace(".so", ""));
        let names = paths.filter_map(|path| {
            simulated(path).or(path.contains("vulkan_lvp").then(|| "lvp".into()))
        });
        names
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn validation_errors(&self) -> Vec<&str> {
        self.stdout
            .lines()
            .chain(self.stderr.lines())
            .filter(|line| line.contains("Validation Error"))
            .collect()
    }

    /// From `vulkaninfo --summary`.
    pub fn device_names(&self) -> Vec<&str> {
        self.stdout
            .lines()
            .filter_map(|line| {
                line.trim()
                    .strip_prefix("deviceName")?
                    .trim()
                    .strip_prefix("= ")
            })
            .collect()
    }
}
