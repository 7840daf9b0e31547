//! A laptop whose two GPUs really render, and unmodified programs to run on it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

/// tests/rig/disguise.c writes it, beside its library.
const RECORD: &str = "drivers/record";
/// Only a program that hangs takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gpu {
    /// Integrated.
    Intel,
    /// Discrete.
    Nvidia,
}

impl Gpu {
    pub const BOTH: [Self; 2] = [Self::Intel, Self::Nvidia];

    /// As tests/rig/disguise.c records it.
    fn label(self) -> &'static str {
        if self == Self::Intel {
            "intel"
        } else {
            "nvidia"
        }
    }
}

pub struct Program {
    pub name: &'static str,
    path: fn(Stack) -> PathBuf,
    arguments: &'static [&'static str],
    variables: &'static [&'static str],
    /// Its search path leads to a loader of its own, so the stack's must be preloaded.
    brings_a_loader: bool,
    /// It never exits, so it is ended once it has a device.
    stays_open: bool,
}

impl Program {
    const fn new(
        name: &'static str,
        path: fn(Stack) -> PathBuf,
        arguments: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            path,
            arguments,
            variables: &[],
            brings_a_loader: false,
            stays_open: false,
        }
    }

    /// The same program, with arguments under which it does not exit.
    pub const fn kept_open(self, arguments: &'static [&'static str]) -> Self {
        Self {
            arguments,
            stays_open: true,
            ..self
        }
    }

    /// Fails the test if it is not, as `has` does.
    pub fn is_installed(&self, stack: Stack) -> bool {
        has((self.path)(stack)) && has(XVFB)
    }
}

const WGPU_SCRIPT: &str = "
import wgpu
adapter = wgpu.gpu.request_adapter_sync(power_preference='high-performance')
adapter.request_device_sync().create_buffer(size=16, usage='STORAGE')";

pub const VKCUBE: Program = Program::new("vkcube", |stack| stack.program("vkcube"), &["--c", "2"]);

pub const FFMPEG: Program = Program::new(
    "ffmpeg",
    |_| "/usr/bin/ffmpeg".into(),
    &[
        "-init_hw_device",
        "vulkan",
        "-f",
        "lavfi",
        "-i",
        "nullsrc",
        "-frames",
        "1",
        "-f",
        "null",
        "-",
    ],
);

pub const WGPU: Program = Program::new("wgpu", |_| rig("wgpu/bin/python"), &["-c", WGPU_SCRIPT]);

pub const LOW_POWER_WGPU: Program = Program::new(
    "wgpu",
    |_| rig("wgpu/bin/python"),
    &[
        "-c",
        "import wgpu; wgpu.gpu.request_adapter_sync(power_preference='low-power').request_device_sync()",
    ],
);

pub const MPV: Program = Program::new(
    "mpv",
    |_| "/usr/bin/mpv".into(),
    &[
        "--no-config",
        "--gpu-api=vulkan",
        "--vo=gpu",
        "--frames=2",
        "av://lavfi:testsrc",
    ],
);

pub const GTK: Program = Program {
    // Without an address, it would start a session bus that outlives the test.
    variables: &[
        "GSK_RENDERER=vulkan",
        "GDK_BACKEND=x11",
        "DBUS_SESSION_BUS_ADDRESS=disabled:",
    ],
    brings_a_loader: true,
    stays_open: true,
    ..Program::new("GTK 4", |_| rig("gtk/bin/gtk4-print-editor"), &[])
};

/// The programs that follow a saved choice.
pub const PROGRAMS: [Program; 5] = [VKCUBE, FFMPEG, WGPU, MPV, GTK];

/// OpenGL on Vulkan. The built-in policy passes it through.
pub const ZINK: Program = Program {
    variables: &["MESA_LOADER_DRIVER_OVERRIDE=zink", "GALLIUM_DRIVER=zink"],
    ..Program::new("Zink", |_| "/usr/bin/glxinfo".into(), &["-B"])
};

/// What the drivers saw of one launch.
pub struct Landing {
    /// The GPUs on which a device was made.
    pub used: BTreeSet<Gpu>,
    /// The GPUs whose driver was loaded, by the program or by `vkpick run` before it.
    pub loaded: BTreeSet<Gpu>,
    /// The launch and its output, for a failed assertion to show.
    pub story: String,
}

impl Landing {
    #[track_caller]
    pub fn is_on(&self, gpu: Gpu) {
        assert_eq!(self.used, [gpu].into(), "{}", self.story);
    }
}

type Look<'a> = &'a mut dyn FnMut(u32) -> bool;

pub const XVFB: &str = "/usr/bin/Xvfb";

/// The name of an X display that all tests share.
pub fn display() -> &'static str {
    static SERVER: LazyLock<(String, Child)> = LazyLock::new(|| {
        // Nothing drops a static, so the shell ends the server when our end of its input closes.
        // A server that resets after its last client would turn the next one away.
        let script =
            format!("{XVFB} -displayfd 1 -noreset -nolisten tcp & exec >&-; read -r _; kill $!");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut shell = shell.spawn().unwrap();
        let number = BufReader::new(shell.stdout.as_mut().unwrap())
            .lines()
            .next();
        (
            format!(":{}", number.expect("Xvfb did not start").unwrap()),
            shell,
        )
    });
    &SERVER.0
}

fn loader(stack: Stack) -> PathBuf {
    match stack {
        Stack::System => succeed(Command::new("cc").arg("-print-file-name=libvulkan.so.1"))
            .trim()
            .into(),
        _ => stack.prefix().join("lib/libvulkan.so.1"),
    }
}

impl World {
    /// An Intel iGPU and an NVIDIA card, each with a driver of its own, and the layer installed.
    pub fn rendering_laptop(stack: Stack) -> Self {
        let world = Self::with(stack, &[]);
        // The disguises take lavapipe's place.
        let manifest = format!("{DRIVERS}/lvp.json");
        let lavapipe: Value = serde_json::from_str(&world.lavapipe().read(&manifest)).unwrap();
        world.vacate(&manifest);
        if stack == Stack::New {
            // OpenGL loads the system's, which is too old for this lavapipe.
            world.link(
                stack.prefix().join("lib/libxcb-present.so.0"),
                "lib/libxcb-present.so.0",
            );
        }
        world.write(RECORD, "");
        for gpu in Gpu::BOTH {
            let library = format!("drivers/libvulkan_{}.so", gpu.label());
            let model = format!("-D{}", gpu.label().to_uppercase());
            let worker = format!("-DLAVAPIPE={}", lavapipe["ICD"]["library_path"]);
            world.write(
                &library,
                c_library("disguise.c", &[&model, &worker, "-ldl"]),
            );
            world.driver_manifest(&format!("{}_icd", gpu.label()), world.path(&library));
        }
        world
    }

    /// Runs a program, which must not fail. Each of `variables` is `NAME=VALUE`.
    #[track_caller]
    pub fn land(&self, program: &Program, variables: &[&str]) -> Landing {
        self.land_through(&[], program, variables, &mut |_| true)
    }

    /// The same for a program that stays open. Once it has a device, `look` is called with its PID
    /// until it says that it has seen enough.
    #[track_caller]
    pub fn land_and_look(&self, program: &Program, variables: &[&str], look: Look) -> Landing {
        self.land_through(&[], program, variables, look)
    }

    /// The same under `vkpick run`.
    #[track_caller]
    pub fn land_with_flags(
        &self,
        program: &Program,
        variables: &[&str],
        flags: &[&str],
    ) -> Landing {
        self.land_through(
            &[&[VKPICK, "run"], flags, &["--"]].concat(),
            program,
            variables,
            &mut |_| true,
        )
    }

    #[track_caller]
    fn land_through(
        &self,
        launcher: &[&str],
        program: &Program,
        variables: &[&str],
        look: Look,
    ) -> Landing {
        let path = (program.path)(self.stack);
        let words = [launcher, &[path.to_str().unwrap()], program.arguments].concat();
        let mut command = self.command(words[0]);
        command.args(&words[1..]).env("DISPLAY", display());
        command.envs(
            program
                .variables
                .iter()
                .chain(variables)
                .map(|pair| pair.split_once('=').unwrap()),
        );
        if program.brings_a_loader {
            command.env("LD_PRELOAD", loader(self.stack));
        }
        // A file, since a pipe that nobody reads would fill up.
        let output = File::create(self.path("output")).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output);

        self.write(RECORD, "");
        let ending = self.see_out(program, command.spawn().unwrap(), look);
        let story = format!(
            "{} on {:?}, with {variables:?} {launcher:?} and the policy {:?}:\n{}",
            program.name,
            self.stack,
            fs::read_to_string(self.path(POLICY)).unwrap_or_default(),
            String::from_utf8_lossy(&fs::read(self.path("output")).unwrap())
        );
        assert_eq!(ending, Ok(()), "{story}");
        Landing {
            used: self.recorded("device"),
            loaded: self.recorded("loaded"),
            story,
        }
    }

    fn see_out(&self, program: &Program, mut child: Child, look: Look) -> Result<(), String> {
        let start = Instant::now();
        let ending = loop {
            let is_ready = program.stays_open && !self.recorded("device").is_empty();
            match child.try_wait().unwrap() {
                Some(status) if status.success() => break Ok(()),
                Some(status) => break Err(status.to_string()),
                None if is_ready && look(child.id()) => break Ok(()),
                None if start.elapsed() > PATIENCE => break Err("it hangs".into()),
                None => sleep(Duration::from_millis(10)),
            }
        };
        child.kill().unwrap();
        child.wait().unwrap();
        ending
    }

    fn recorded(&self, event: &str) -> BTreeSet<Gpu> {
        let record = self.read(RECORD);
        Gpu::BOTH
            .into_iter()
            .filter(|gpu| record.contains(&format!("{event} {}\n", gpu.label())))
            .collect()
    }
}
