//! Looks at other processes through /proc. It opens no device, so it wakes no card.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{LIBRARY_NAME, bitness};
use crate::core::text::file_name;
use crate::system::platform::os::seccomp;
use crate::system::platform::{Environment, RecordFile, Running};

const MAX_FILE: u64 = 64 << 20;
/// The unit of times in /proc.
const TICK: Duration = Duration::from_millis(10);

fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(16 << 10);
    File::open(path)?.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_words(path: PathBuf) -> Vec<String> {
    let text = read_text(path).unwrap_or_default();
    text.split_terminator('\0').map(str::to_owned).collect()
}

/// The processes of this user that use Vulkan or have a GPU's device file open; for root, those of all.
pub fn running_programs(record_name: &str) -> io::Result<Vec<Running>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let Ok(pid) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        // It may have ended, or be another user's.
        let Ok(scan) = Scan::new(pid, record_name) else {
            continue;
        };
        if scan.program.uses_vulkan() || !scan.program.nodes.is_empty() {
            programs.push(scan.finish());
        }
    }
    Ok(programs)
}

pub fn running_program(pid: u32, record_name: &str) -> io::Result<Running> {
    match Scan::new(pid, record_name) {
        Ok(scan) => Ok(scan.finish()),
        Err(error) => Err(match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("there is no such process"),
            io::ErrorKind::PermissionDenied => {
                io::Error::other("it is another user's, or has closed itself to its own")
            }
            _ => error,
        }),
    }
}

/// Whether this process or another of this user's has the text in its environment.
pub fn is_in_an_environment(text: &str) -> bool {
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.any(|process| {
        read_text(process.path().join("environ")).is_ok_and(|found| found.contains(text))
    })
}

/// The executable and the first argument of each process that can be seen.
pub fn running_names() -> Vec<String> {
    let mut names = Vec::new();
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let exe = fs::read_link(process.path().join("exe")).ok();
        names.extend(exe.map(|exe| exe.to_string_lossy().into_owned()));
        names.extend(
            read_words(process.path().join("cmdline"))
                .into_iter()
                .take(1),
        );
    }
    names
}

/// At most `limit` bytes of a record. The descriptor may by now stand for anything, so it is opened for
/// reading only once it is known to be a regular file.
pub fn read_record(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let handle = File::options()
        .read(true)
        .custom_flags(libc::O_PATH)
        .open(path)?;
    if !handle.metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let same_file = format!("/proc/self/fd/{}", handle.as_raw_fd());
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(same_file)?;
    let mut bytes = Vec::with_capacity(limit);
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The cheap first look at a process, which tells whether it is of interest.
struct Scan {
    directory: PathBuf,
    program: Running,
    /// The inode of the record that it has mapped, which is its own.
    own_record: Option<u64>,
}

impl Scan {
    fn new(pid: u32, record_name: &str) -> io::Result<Self> {
        let mut scan = Self {
            directory: PathBuf::from(format!("/proc/{pid}")),
            program: Running {
                pid,
                ..Running::default()
            },
            own_record: None,
        };
        let record = format!("/memfd:{record_name} (deleted)");
        scan.read_mappings(&record)?;
        scan.read_descriptors(&record);
        Ok(scan)
    }

    fn read_mappings(&mut self, record: &str) -> io::Result<()> {
        let maps = read_text(self.directory.join("maps"))?;
        if !maps.contains("libvulkan") && !maps.contains("vkpick") {
            return Ok(());
        }
        for line in maps.lines() {
            // Addresses, rights, offset, device and inode come before the path.
            let mut fields = line.splitn(6, ' ').skip(4);
            let (Some(inode), Some(path)) = (fields.next(), fields.next()) else {
                continue;
            };
            let path = path.trim_start();
            if path == record {
                self.own_record = inode.parse().ok();
                self.program.record = RecordFile::Closed;
            } else if file_name(path).starts_with("libvulkan.so") {
                self.program.has_loader = true;
            } else if file_name(path).starts_with(LIBRARY_NAME) {
                self.program.has_layer = true;
            }
        }
        Ok(())
    }

    fn read_descriptors(&mut self, record: &str) {
        let Ok(descriptors) = fs::read_dir(self.directory.join("fd")) else {
            return;
        };
        for path in descriptors.flatten().map(|entry| entry.path()) {
            let target = fs::read_link(&path).unwrap_or_default();
            let target = target.to_string_lossy();
            if target != record {
                if is_gpu_node(&target) {
                    self.program.nodes.push(target.into_owned());
                }
            } else if self.own_record.is_none() {
                self.program.record = RecordFile::Inherited;
            } else if path.metadata().ok().map(|file| file.ino()) == self.own_record {
                self.program.record = RecordFile::At(path);
            }
        }
        self.program.nodes.sort();
        self.program.nodes.dedup();
    }

    fn finish(self) -> Running {
        let file = |name: &str| self.directory.join(name);
        let exe = fs::read_link(file("exe")).unwrap_or_default();
        let mut environment = Vec::new();
        for variable in read_words(file("environ")) {
            environment.extend(
                variable
                    .split_once('=')
                    .map(|(name, value)| (name.to_owned(), value.to_owned())),
            );
        }
        Running {
            exe: exe
                .to_string_lossy()
                .trim_end_matches(" (deleted)")
                .to_owned(),
            is_anothers: self
                .directory
                .metadata()
                .is_ok_and(|found| found.uid() != rustix::process::geteuid().as_raw()),
            command_line: read_words(file("cmdline")),
            environment: Environment::detached(&environment),
            started: start_time(&file("stat")),
            bitness: bitness(&file("exe")),
            root: file("root"),
            directory: file("cwd"),
            has_seccomp_filter: seccomp::count_filters(&file("status").to_string_lossy())
                != Some(0),
            file_size_limit: file_size_limit(&file("limits")),
            ..self.program
        }
    }
}

fn is_gpu_node(path: &str) -> bool {
    let nvidia_number = path.strip_prefix("/dev/nvidia");
    path.starts_with("/dev/dri/")
        || nvidia_number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn start_time(stat_file: &Path) -> Option<SystemTime> {
    // The program's name may hold anything, so count from its closing bracket.
    let stat = read_text(stat_file).ok()?;
    let ticks: u64 = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(19)?
        .parse()
        .ok()?;
    boot_time()?.checked_add(TICK.mul_f64(ticks as f64))
}

pub fn boot_time() -> Option<SystemTime> {
    let text = read_text("/proc/uptime").ok()?;
    let uptime: f64 = text.split(' ').next()?.parse().ok()?;
    SystemTime::now().checked_sub(Duration::try_from_secs_f64(uptime).ok()?)
}

fn file_size_limit(limits_file: &Path) -> Option<u64> {
    let limits = read_text(limits_file).ok()?;
    let line = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max file size"))?;
    line.split_whitespace().next()?.parse().ok()
}
