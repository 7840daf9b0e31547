//! Stand-ins for /etc, /sys and /dev, and the hardware that they show.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use super::{Outcome, World, unshare_flag};

/// The harmless device, and its number, that stands in for the render node of the GPU on each bus.
const NODES: [(&str, &str); 3] = [("zero", "1:5"), ("full", "1:7"), ("urandom", "1:9")];

impl World {
    /// From now on, programs see `root/DIRECTORY` in place of the real directory.
    pub fn replace(&mut self, directory: &'static str) -> &mut Self {
        fs::create_dir_all(self.path(&format!("root{directory}"))).unwrap();
        if directory == "/etc" {
            self.write(
                "root/etc/ld.so.cache",
                fs::read("/etc/ld.so.cache").unwrap(),
            );
            self.write("root/etc/os-release", "ID=debian\n");
            self.link("/proc/self/mounts", "root/etc/mtab");
        }
        if !self.mounts.contains(&directory) {
            self.mounts.push(directory);
        }
        self
    }

    /// Starts the program in a mount namespace that holds the replaced directories.
    pub(super) fn command_with_mounts(&self, program: &OsStr) -> Command {
        let root = self.text_path("root");
        let mut steps = Vec::new();
        for &directory in &self.mounts {
            if directory == "/dev" {
                let has_gpus = self.path("root/sys/dev/char").exists();
                let stand_ins = NODES.iter().filter(|_| has_gpus).map(|(name, _)| *name);
                for name in stand_ins.chain(["null"]) {
                    steps.push(format!("touch {root}/dev/{name}"));
                    steps.push(format!("mount -n --bind /dev/{name} {root}/dev/{name}"));
                }
                steps.push(format!("mount -n --rbind {root}/dev /dev"));
            } else {
                steps.push(format!("mount -n --bind {root}{directory} {directory}"));
            }
        }
        steps.push("exec \"$@\"".to_owned());
        let mut command = Command::new("/usr/bin/unshare");
        command
            .args([unshare_flag(), "sh", "-ec", &steps.join("; "), "sh"])
            .arg(program);
        command
    }

    /// Runs a shell script, which may mount what it likes, with these as `$0`, `$1` and so on.
    pub fn mounting(&self, script: &str, arguments: &[&str]) -> Outcome {
        let shell = [unshare_flag(), "sh", "-ec", script];
        self.run(&[], "unshare", &[&shell, arguments].concat())
    }

    /// Starts a program under a root of its own, in which the command `marker` has run. `flags` are unshare's.
    pub fn sandbox(&self, marker: &str, flags: &str) -> Command {
        const SCRIPT: &str = r#"
            mount -n -t tmpfs none "$ROOT"
            for directory in /*/; do
                mkdir "$ROOT$directory"
                [ "$directory" = /run/ ] || mount -n --rbind "$directory" "$ROOT$directory"
            done
            (cd "$ROOT"; $MARKER)
            exec chroot "$ROOT" "$@""#;
        fs::create_dir_all(self.path("sandbox")).unwrap();
        let mut command = self.command("unshare");
        command
            .env("ROOT", self.path("sandbox"))
            .env("MARKER", marker);
        command
            .args(flags.split(' '))
            .args(["sh", "-ec", SCRIPT, "sh"]);
        command
    }

    /// From now on /sys is the world's own, and the GPU on this bus drives a screen.
    pub fn screen_on(&mut self, bus: u8) -> &Self {
        self.replace("/sys").connector(bus, "enabled")
    }

    pub fn pci_device(&self, bus: u8, [class, vendor, device]: [&str; 3]) -> &Self {
        for (file, value) in [("class", class), ("vendor", vendor), ("device", device)] {
            self.write(
                &format!("root/sys/bus/pci/devices/0000:{bus:02x}:00.0/{file}"),
                format!("0x{value}\n"),
            );
        }
        self
    }

    pub fn board_device(&self, name: &str, compatible: &str, kernel_driver: &str) {
        let device = format!("root/sys/bus/platform/devices/{name}");
        self.write(&format!("{device}/of_node/compatible"), compatible);
        self.link(format!("../{kernel_driver}"), &format!("{device}/driver"));
    }

    /// A GPU that the real libdrm lists, with the render node 128 plus its bus.
    pub fn drm_gpu(&mut self, bus: u8, [vendor, device]: [&str; 2]) -> &mut Self {
        let (address, node) = (format!("0000:{bus:02x}:00.0"), 128 + bus);
        let directory = format!("/sys/bus/pci/devices/{address}");
        let (stand_in, number) = NODES[usize::from(bus)];
        self.replace("/sys").replace("/dev");
        self.pci_device(bus, ["030000", vendor, device]);
        for (file, text) in [
            ("uevent", format!("PCI_SLOT_NAME={address}\n")),
            ("subsystem_vendor", "0x0\n".to_owned()),
            ("subsystem_device", "0x0\n".to_owned()),
            (&format!("drm/renderD{node}/dev"), format!("{number}\n")),
        ] {
            self.write(&format!("root{directory}/{file}"), text);
        }
        self.link("/sys/bus/pci", &format!("root{directory}/subsystem"));
        self.link(&directory, &format!("root/sys/dev/char/{number}/device"));
        self.link(
            format!("../{stand_in}"),
            &format!("root/dev/dri/renderD{node}"),
        );
        self
    }

    pub fn bind(&self, bus: u8, kernel_driver: &str) {
        let link = format!("root/sys/bus/pci/devices/0000:{bus:02x}:00.0/driver");
        self.link(format!("../{kernel_driver}"), &link);
    }

    pub fn distribution(&self, release: &str) {
        self.write("root/etc/os-release", release);
    }

    /// Each of `files` is `NAME=VALUE`.
    pub fn power_supply(&self, name: &str, files: &str) -> &Self {
        for (file, value) in files.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            self.write(
                &format!("root/sys/class/power_supply/{name}/{file}"),
                format!("{value}\n"),
            );
        }
        self
    }

    pub fn connector(&self, bus: u8, state: &str) -> &Self {
        let device = format!("/sys/bus/pci/devices/0000:{bus:02x}:00.0");
        self.link(&device, &format!("root/sys/class/drm/card{bus}/device"));
        self.write(&format!("root{device}/class"), "0x030000");
        self.write(
            &format!("root/sys/class/drm/card{bus}-DP-1/enabled"),
            format!("{state}\n"),
        )
    }
}
