//! Looks at other processes through /proc. It opens no device, so it wakes no card.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use procfs::process::{FDTarget, LimitValue, Process};
use procfs::{Current, Uptime};
use rustix::process::geteuid;

use super::{LIBRARY_NAME, bitness};
use crate::core::text::file_name;
use crate::system::platform::os::seccomp;
use crate::system::platform::{Environment, RecordFile, Running};

/// procfs gives up on a path or an argument that is not UTF-8, so these files are read here.
fn read_text(pid: i32, name: &str) -> io::Result<String> {
    let bytes = fs::read(format!("/proc/{pid}/{name}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn command_line(pid: i32) -> Vec<String> {
    let text = read_text(pid, "cmdline").unwrap_or_default();
    text.split_terminator('\0').map(str::to_owned).collect()
}

fn processes() -> impl Iterator<Item = Process> {
    procfs::process::all_processes()
        .into_iter()
        .flatten()
        .flatten()
}

/// The processes of this user that use Vulkan or have a GPU's device file open; for root, those of all.
pub fn running_programs(record_name: &str) -> io::Result<Vec<Running>> {
    let mut programs = Vec::new();
    for process in processes() {
        // It may have ended, or be another user's.
        if let Ok(program) = scan(&process, record_name)
            && (program.uses_vulkan() || !program.nodes.is_empty())
        {
            programs.push(completed(program, &process));
        }
    }
    Ok(programs)
}

pub fn running_program(pid: u32, record_name: &str) -> io::Result<Running> {
    let process =
        Process::new(pid as i32).map_err(|_| io::Error::other("there is no such process"))?;
    let program = scan(&process, record_name)
        .map_err(|_| io::Error::other("it is another user's, or has closed itself to its own"))?;
    Ok(completed(program, &process))
}

/// Whether this process or another of this user's has the text in its environment.
pub fn is_in_an_environment(text: &str) -> bool {
    processes().any(|it| read_text(it.pid, "environ").is_ok_and(|found| found.contains(text)))
}

/// The executable and the first argument of each process that can be seen.
pub fn running_names() -> Vec<String> {
    let mut names = Vec::new();
    for process in processes() {
        names.extend(process.exe().map(|exe| exe.to_string_lossy().into_owned()));
        names.extend(command_line(process.pid).into_iter().take(1));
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
fn scan(process: &Process, record_name: &str) -> io::Result<Running> {
    let (pid, record) = (process.pid, format!("{record_name} (deleted)"));
    // Only a record that it has mapped is its own.
    let (mut program, mut own_inode) = (Running::default(), None);
    for line in read_text(pid, "maps")?.lines() {
        let name = file_name(line);
        program.has_loader |= name.starts_with("libvulkan.so");
        program.has_layer |= name.starts_with(LIBRARY_NAME);
        if name.strip_prefix("memfd:") == Some(&record) {
            own_inode = line.split(' ').nth(4).and_then(|inode| inode.parse().ok());
            program.record = RecordFile::Closed;
        }
    }
    for descriptor in process.fd().into_iter().flatten().flatten() {
        match descriptor.target {
            FDTarget::Path(path) if is_gpu_node(&path.to_string_lossy()) => {
                program.nodes.push(path.to_string_lossy().into_owned());
            }
            FDTarget::MemFD(name) if name == record => {
                let path = PathBuf::from(format!("/proc/{pid}/fd/{}", descriptor.fd));
                if own_inode.is_none() {
                    program.record = RecordFile::Inherited;
                } else if path.metadata().ok().map(|file| file.ino()) == own_inode {
                    program.record = RecordFile::At(path);
                }
            }
            _ => {}
        }
    }
    program.nodes.sort();
    program.nodes.dedup();
    Ok(program)
}

fn completed(program: Running, process: &Process) -> Running {
    let file = |name: &str| PathBuf::from(format!("/proc/{}/{name}", process.pid));
    let exe = process.exe().unwrap_or_default();
    let mut environment = Environment::detached(&[]);
    for (name, value) in process.environ().unwrap_or_default() {
        environment.set(&name.to_string_lossy(), value);
    }
    Running {
        pid: process.pid as u32,
        exe: exe
            .to_string_lossy()
            .trim_end_matches(" (deleted)")
            .to_owned(),
        is_anothers: process.uid().is_ok_and(|uid| uid != geteuid().as_raw()),
        command_line: command_line(process.pid),
        environment,
        started: start_time(process),
        bitness: bitness(&file("exe")),
        root: file("root"),
        directory: file("cwd"),
        has_seccomp_filter: seccomp::count_filters(&file("status").to_string_lossy()) != Some(0),
        file_size_limit: match process.limits().map(|it| it.max_file_size.soft_limit) {
            Ok(LimitValue::Value(bytes)) => Some(bytes),
            _ => None,
        },
        ..program
    }
}

fn is_gpu_node(path: &str) -> bool {
    let nvidia_number = path.strip_prefix("/dev/nvidia");
    path.starts_with("/dev/dri/")
        || nvidia_number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn start_time(process: &Process) -> Option<SystemTime> {
    let seconds = process.stat().ok()?.starttime as f64 / procfs::ticks_per_second() as f64;
    boot_time()?.checked_add(Duration::from_secs_f64(seconds))
}

pub fn boot_time() -> Option<SystemTime> {
    SystemTime::now().checked_sub(Uptime::current().ok()?.uptime_duration())
}
