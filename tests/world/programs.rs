//! Runs programs in a world.

use std::ffi::OsStr;
use std::process::Command;

use super::{CHECKOUT, ON_WINE, Outcome, Stack, Value, World, headless, json, succeed, wine};

impl World {
    /// A command with this world's environment and directories, and nothing of the real ones.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        if self.stack == Stack::Wine {
            return self.windows_command(program.as_ref());
        }
        let mut command = if self.mounts.is_empty() {
            Command::new(program)
        } else {
            self.command_with_mounts(program.as_ref())
        };
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(self.path("home"));
        command
    }

    /// Each of `variables` is `NAME=VALUE`.
    pub fn run(
        &self,
        variables: &[&str],
        program: impl AsRef<OsStr>,
        arguments: &[&str],
    ) -> Outcome {
        let variables = variables.iter().map(|pair| pair.split_once('=').unwrap());
        // Wine drops Vulkan's variables, unless their names start with its own.
        let prefix = |name: &str| {
            if self.stack == Stack::Wine && name.starts_with("VK_") {
                "WINE"
            } else {
                ""
            }
        };
        let variables = variables.map(|(name, value)| (format!("{}{name}", prefix(name)), value));
        self.command(program)
            .args(arguments)
            .envs(variables)
            .output()
            .unwrap()
            .into()
    }

    pub fn vkpick(&self, arguments: &[&str]) -> Outcome {
        self.vkpick_with(&[], arguments)
    }

    pub fn vkpick_with(&self, variables: &[&str], arguments: &[&str]) -> Outcome {
        self.run(variables, &self.command, arguments)
    }

    /// Kills the command as it enters the system call for the given time. False if it ended before.
    pub fn kills_at(&self, call: &str, time: usize, arguments: &[&str]) -> bool {
        let kill = format!("inject={call}:signal=KILL:when={time}");
        let mut strace = self.command("/usr/bin/strace");
        strace
            .args(["-o", "/dev/null", "-e", &kill])
            .arg(&self.command);
        !strace.args(arguments).output().unwrap().status.success()
    }

    /// Runs the headless program, which must survive.
    #[track_caller]
    pub fn job(&self, variables: &[&str], job: Value) -> Outcome {
        self.run(variables, headless(), &[&job.to_string()]).ok()
    }

    pub fn headless_named(&self, name: &str) -> String {
        let file = format!("{name}{}", if ON_WINE { ".exe" } else { "" });
        self.link(headless(), &file);
        self.text_path(&file)
    }

    /// The headless program under `vkpick run`.
    #[track_caller]
    pub fn launch(&self, variables: &[&str], flags: &[&str], job: Value) -> Outcome {
        let (program, job) = (headless(), job.to_string());
        let program = if ON_WINE {
            wine::windows_path(&program)
        } else {
            program.display().to_string()
        };
        self.run(
            variables,
            &self.command,
            &[&["run"], flags, &["--", &program, &job]].concat(),
        )
        .ok()
    }

    /// What a Vulkan 1.3 program sees.
    #[track_caller]
    pub fn sees(&self, variables: &[&str]) -> Vec<String> {
        self.job(variables, json!({ "api": 3 })).devices()
    }

    /// Runs a job, and gives each vkCreateDevice that reached the driver. None may be invalid.
    #[track_caller]
    pub fn create(&self, variables: &[&str], job: Value) -> (Outcome, Vec<Value>) {
        self.write("drivers/libsim.so.log", "");
        // Mesa's layer asks every device for a PCI address if one has it, which the driver would report.
        let outcome = self.job(&[variables, &["NODEVICE_SELECT=1"]].concat(), job);
        let log = self.read("drivers/libsim.so.log");
        assert!(!log.contains("violation"), "{log}");
        (outcome, self.events("device"))
    }

    /// Any invalid access, use of uninitialised memory or definite leak fails the run.
    pub fn valgrind(&self, variables: &[&str], job: Value) -> Outcome {
        let (program, job) = (headless(), job.to_string());
        let suppressions = format!("--suppressions={CHECKOUT}/tests/fixtures/valgrind.supp");
        let arguments = [
            "-q",
            "--error-exitcode=99",
            "--leak-check=full",
            "--show-leak-kinds=definite",
            "--errors-for-leak-kinds=definite",
            &suppressions,
            program.to_str().unwrap(),
            &job,
        ];
        self.run(
            &[variables, &["NODEVICE_SELECT=1"]].concat(),
            "valgrind",
            &arguments,
        )
        .ok()
    }

    pub fn shader(&self) -> String {
        let (source, output) = (
            format!("{CHECKOUT}/tests/fixtures/small-types.comp"),
            "small-types.spv",
        );
        succeed(
            Command::new("glslangValidator")
                .args(["-V", &source, "-o"])
                .arg(self.path(output)),
        );
        self.text_path(output)
    }
}
