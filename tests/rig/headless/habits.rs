//! What a program on Linux may do to its own process.

use std::fs::File;
use std::os::fd::IntoRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde::Deserialize;
use serde_json::json;

use crate::steps::{Program, Step};
use crate::{platform, report};

const MAX_DESCRIPTORS: i32 = 64;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Habit {
    /// Closes every descriptor above 2, and gives each number to this file.
    ReuseDescriptors(String),
    /// Takes these steps with 0 to 2 closed, and reports which of them were open afterwards.
    WithoutStandardStreams(Vec<Step>),
    /// Takes these steps with only so many descriptors free, and reports how many were afterwards.
    WithFreeDescriptors(usize, Vec<Step>),
    /// A child takes these steps, and the program waits for it.
    Fork(Vec<Step>),
    /// A second thread takes these steps, and the program waits for it.
    Thread(Vec<Step>),
    Exec(Vec<String>),
    Filter(Filter),
}

/// A seccomp filter that allows all but some calls.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    kills: Vec<u32>,
    fails: Vec<u32>,
    /// It is added with privileges, as a container's runtime does.
    privileged: bool,
}

impl Filter {
    fn instructions(&self) -> Vec<libc::sock_filter> {
        let instruction = |code: u32, k: u32, jf: u8| libc::sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let load_number_of_call = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
        let mut instructions = vec![load_number_of_call];
        for (calls, verdict) in [
            (&self.kills, libc::SECCOMP_RET_KILL_PROCESS),
            (&self.fails, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        ] {
            for call in calls {
                instructions.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, *call, 1));
                instructions.push(instruction(libc::BPF_RET, verdict, 0));
            }
        }
        instructions.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
        instructions
    }

    unsafe fn add(&self) {
        let mut instructions = self.instructions();
        let program = libc::sock_fprog {
            len: instructions.len() as u16,
            filter: instructions.as_mut_ptr(),
        };
        set_limit(libc::RLIMIT_CORE, 0);
        if !self.privileged {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        }
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program),
            0
        );
    }
}

unsafe fn set_limit(resource: libc::__rlimit_resource_t, limit: libc::rlim_t) {
    let limits = libc::rlimit {
        rlim_cur: limit,
        rlim_max: limit,
    };
    assert_eq!(libc::setrlimit(resource, &limits), 0);
}

unsafe fn reuse_descriptors(path: &str) {
    for number in 3..MAX_DESCRIPTORS {
        libc::close(number);
    }
    for number in 3..MAX_DESCRIPTORS {
        let file = File::options().read(true).write(true).open(path).unwrap();
        assert_eq!(file.into_raw_fd(), number);
    }
}

unsafe fn without_standard_streams(program: &mut Program, steps: &[Step]) {
    let saved = [0, 1, 2].map(|stream| libc::fcntl(stream, libc::F_DUPFD_CLOEXEC, MAX_DESCRIPTORS));
    platform::detach();
    program.take(steps);
    let are_open = [0, 1, 2].map(|stream| libc::fcntl(stream, libc::F_GETFD) != -1);
    for (stream, copy) in (0..).zip(saved) {
        libc::dup2(copy, stream);
    }
    report(&json!({ "are_open": are_open }));
}

fn take_all_descriptors() -> Vec<File> {
    std::iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

unsafe fn with_free_descriptors(program: &mut Program, free: usize, steps: &[Step]) {
    set_limit(libc::RLIMIT_NOFILE, MAX_DESCRIPTORS as libc::rlim_t);
    let mut taken = take_all_descriptors();
    taken.truncate(taken.len() - free);
    program.take(steps);
    report(&json!({ "free": take_all_descriptors().len() }));
}

unsafe fn fork(program: &mut Program, steps: &[Step]) {
    let Some(status) = platform::fork() else {
        program.take(steps);
        platform::_exit(0);
    };
    assert_eq!(status, 0);
}

impl Habit {
    pub unsafe fn indulge(&self, program: &mut Program) {
        match self {
            Self::ReuseDescriptors(path) => reuse_descriptors(path),
            Self::WithoutStandardStreams(steps) => without_standard_streams(program, steps),
            Self::WithFreeDescriptors(free, steps) => with_free_descriptors(program, *free, steps),
            Self::Fork(steps) => fork(program, steps),
            Self::Thread(steps) => std::thread::scope(|scope| {
                scope.spawn(|| program.take(steps));
            }),
            Self::Exec(words) => panic!("{}", Command::new(&words[0]).args(&words[1..]).exec()),
            Self::Filter(filter) => filter.add(),
        }
    }
}
