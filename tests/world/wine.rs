//! A scratch Windows. The world's directory is drive C: of a Wine prefix with a registry of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{DRIVERS, Stack, VKPICK, World, succeed};

/// Directories of Cargo's results for Windows. With the second, the Vulkan programs are 32-bit ones.
const WIDE: &str = "WINDOWS_BUILD";
const NARROW: &str = "WINDOWS_BUILD_32";
/// Takes the place of the command in the first directory.
const COMMAND: &str = "WINDOWS_COMMAND";

fn setting(name: &str) -> PathBuf {
    let missing = || panic!("CANNOT RUN: it needs {name}, which scripts/test-windows.sh sets");
    std::env::var_os(name).unwrap_or_else(missing).into()
}

pub fn wide_program(name: &str) -> PathBuf {
    setting(WIDE).join(name)
}

pub fn program(name: &str) -> PathBuf {
    std::env::var_os(NARROW)
        .map_or_else(|| setting(WIDE), PathBuf::from)
        .join(name)
}

pub fn command_file() -> PathBuf {
    std::env::var_os(COMMAND).map_or_else(|| wide_program("vkpick.exe"), PathBuf::from)
}

/// A file outside the world, as Windows programs name it.
pub fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.canonicalize().unwrap().display()).replace('/', "\\")
}

impl World {
    pub fn windows_for(user: &str) -> Self {
        let (mut world, template) = (Self::empty(Stack::Wine), setting("WINEPREFIX"));
        for directory in [
            "AppData/Roaming",
            "AppData/Local",
            "Temp",
            "../../ProgramData",
            "../../Program Files",
        ] {
            fs::create_dir_all(world.path(&format!("users/{user}/{directory}"))).unwrap();
        }
        world.link(format!("users/{user}"), "home");
        world.link(template.join("drive_c/windows"), "windows");
        world.link(world.path(""), "wine/dosdevices/c:");
        world.link("/", "wine/dosdevices/z:");
        world.write("wine/.update-timestamp", "disable\n");

        let escaped: String = user
            .encode_utf16()
            .map(|unit| format!("\\x{unit:04x}"))
            .collect();
        let hive = |name| {
            fs::read_to_string(template.join(name))
                .unwrap()
                .replace("tester", &escaped)
        };
        let drivers = [("", "sim"), (r"Wow6432Node\\", "sim32")].map(|(view, name)| {
            let manifest = world.text_path(&format!("{DRIVERS}/{name}.json")).replace('\\', r"\\");
            format!("\n[Software\\\\{view}Khronos\\\\Vulkan\\\\Drivers]\n\"{manifest}\"=dword:00000000\n")
        });
        world.write("wine/user.reg", hive("user.reg"));
        world.write("wine/system.reg", hive("system.reg") + &drivers.concat());

        let prefix = world.path("wine");
        for name in ["WINEPREFIX", "TMPDIR", "HOME"] {
            world.set(name, prefix.to_str().unwrap());
        }
        for name in ["WINELOADER", "WINESERVER"] {
            world.set(name, setting(name).to_str().unwrap());
        }
        // The 32-bit half of Wine is not installed, and neither are its libraries.
        world.set(
            "LD_LIBRARY_PATH",
            &std::env::var("LD_LIBRARY_PATH").unwrap_or_default(),
        );
        world
            .set("USER", user)
            .set("LC_ALL", "C.UTF-8")
            .set("WINEDEBUG", "-all,err+virtual");
        // Booting starts services, which take a second and which nothing here needs.
        world.set(
            "WINEDLLOVERRIDES",
            "wineboot.exe,winedbg.exe=d;vulkan-1,dxgi=n",
        );
        assert!(world.tell_server("--persistent=600"));
        world
    }

    fn tell_server(&self, order: &str) -> bool {
        let mut server = Command::new(&self.variables["WINESERVER"]);
        server
            .arg(order)
            .env_clear()
            .envs(&self.variables)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        server.status().is_ok_and(|status| status.success())
    }

    pub(super) fn windows_command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(&self.variables["WINELOADER"]);
        command.arg(if program == VKPICK {
            command_file().into()
        } else {
            program.to_owned()
        });
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(self.path("home"));
        command
    }

    pub(super) fn add_narrow_driver(&self, name: &str, fixture: &str) {
        if std::env::var_os(NARROW).is_some() {
            let library = format!("drivers/{name}32.dll");
            self.link(program("examples/sim_driver.dll"), &library);
            self.write(&format!("{library}.toml"), fixture);
            self.driver_manifest(&format!("{name}32"), self.text_path(&library));
        }
    }

    /// Every file on drive C:, and every directory that is named after us.
    pub fn windows_files(&self) -> Vec<String> {
        let mut find = Command::new("find");
        find.arg(self.path(""))
            .args("-name wine -prune -o ( -type f -o -iname *vkpick* ) -printf %P\\n".split(' '));
        let mut files: Vec<String> = succeed(&mut find).lines().map(str::to_owned).collect();
        files.sort();
        files
    }

    /// The lines of the whole registry that name us. Wine saves it when its server ends.
    pub fn our_registry_entries(&self) -> Vec<String> {
        assert!(self.tell_server("--kill") && self.tell_server("--wait"));
        let hives = self.read("wine/system.reg") + &self.read("wine/user.reg");
        assert!(self.tell_server("--persistent=600"));
        hives
            .lines()
            .filter(|line| line.to_lowercase().contains("vkpick"))
            .map(str::to_owned)
            .collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.variables.contains_key("WINESERVER") {
            self.tell_server("--kill=9");
        }
    }
}
