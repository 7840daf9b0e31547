//! A terminal of 80 columns, and the laptop of the README.

use super::running::{job_of, takes};
use super::skipping::driver;
use super::*;

/// Runs each line after a prompt. A line that is only `game` starts the program `game` as process 4242.
const SESSION: &str = r#"
    stty cols 80 rows 50
    # Where a line wraps must not depend on the name of the temporary directory.
    mount -n -t tmpfs none /run; mkdir /run/me; mount -n --bind "$HOME" /run/me
    export HOME=/run/me PATH=/run/me/bin:$PATH
    mkfifo in out
    echo "$LINES_TO_TYPE" | while read -r line; do
        if [ "$line" = game ]; then
            echo 4241 > /proc/sys/kernel/ns_last_pid
            game "$JOB" 0<>in >out &
            # Where hangups are ignored, as under nohup, it would hold the terminal open.
            trap "kill $!" EXIT
            grep -q holding out
        else
            echo "$ $line"
            sh -c "$line" </dev/null
        fi
    done"#;

impl World {
    /// What a user sees who types these lines. The only running programs are theirs.
    pub fn session(&self, lines: &[&str]) -> String {
        self.link(VKPICK, "home/bin/vkpick");
        std::fs::copy(headless(), self.vacate("home/bin/game")).unwrap();
        let variables = [
            &*format!("LINES_TO_TYPE={}", lines.join("\n")),
            &format!("JOB={}", job_of(takes(0))),
            "NO_COLOR=1",
        ];
        let in_a_terminal = [
            unshare_flag(),
            "--pid",
            "--fork",
            "--mount-proc",
            "script",
            "-qc",
            SESSION,
            "/dev/null",
        ];
        let typescript = self.run(&variables, "unshare", &in_a_terminal).stdout;
        typescript.replace('\r', "")
    }

    /// The kernel's word for the state of the GPU on this bus, which may sleep.
    pub fn power_state(&self, bus: u8, state: &str) -> &Self {
        let power = format!("root/sys/bus/pci/devices/0000:{bus:02x}:00.0/power");
        self.write(&format!("{power}/control"), "auto\n");
        self.write(&format!("{power}/runtime_status"), format!("{state}\n"))
    }

    /// The layer is installed, and the GPUs on the bus are only those that are added.
    pub fn without_hardware() -> Self {
        let mut world = Self::bare(Stack::New);
        world
            .replace("/sys")
            .replace("/etc")
            .vkpick(&["install"])
            .ok();
        world
    }

    /// An Intel GPU with the panel, an NVIDIA card that can sleep, and llvmpipe, each with its own driver.
    pub fn everyday_laptop() -> Self {
        let world = Self::without_hardware();
        for (name, gpu) in [
            ("intel", "iris@0"),
            ("nvidia", "rtx3060@1"),
            ("lvp", "llvmpipe"),
        ] {
            driver(&world, name, &[gpu]);
        }
        world.connector(0, "enabled").power_state(1, "active");
        world.pci_device(0, ["030000", "8086", "46a6"]);
        world.pci_device(1, ["030200", "10de", "2520"]);
        world.power_supply("BAT0", "type=Battery status=Charging");
        world
    }
}
