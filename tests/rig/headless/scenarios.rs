//! The ways in which programs live and die.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime};

use ash::vk;
use serde::Deserialize;
use serde_json::json;

use crate::look::look;
use crate::platform::{self, private_memory, resident_memory};
use crate::request::Request;
use crate::session::{Loader, Session};
use crate::steps::{self, Step};
use crate::{Job, report};

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Scenario {
    #[default]
    Once,
    /// Once for each value of a variable.
    Sweep(String, Vec<String>),
    /// Lists, has the simulated driver swap its devices, and lists again; then back.
    Replug,
    /// A thread for each application name, each making this many instances with a device.
    Threads(Vec<String>, usize),
    /// This many instances with a device, one after another, so that the loader unloads all in between.
    Repeat(usize),
    Fork,
    /// Closes stderr, and perhaps opens a file that takes its number.
    CloseStderr(Option<String>),
    /// Gives up its console and standard streams, as a GUI program has none, and reports to this file.
    Detached(String),
    DestroyAtExit,
    UnloadThenExitThread,
    /// Holds an instance until a line arrives on stdin, then carries on with it.
    Wait,
    /// Starts instances and children and reloads the loader, while two threads use the environment.
    Harassed,
    /// Takes these steps, and then holds until stdin closes.
    Steps(Vec<Step>),
    Time,
}

unsafe fn use_briefly(session: &Session) -> Vec<String> {
    session.destroy(
        Request::default()
            .create(session, &session.devices().unwrap(), 0)
            .unwrap(),
    );
    session.labels()
}

unsafe fn threads(loader: &Loader, job: &Job, names: &[String], rounds: usize) {
    // One instance of each policy lives throughout, which also keeps the driver loaded.
    let jobs: Vec<Job> = names
        .iter()
        .map(|name| Job {
            name: Some(name.clone()),
            ..job.clone()
        })
        .collect();
    let sessions: Vec<Session> = jobs
        .iter()
        .map(|job| Session::start(loader, job).unwrap())
        .collect();
    let expected: Vec<Vec<String>> = sessions.iter().map(|session| session.labels()).collect();
    let churn = |rounds: usize| {
        std::thread::scope(|scope| {
            for (job, expected) in jobs.iter().zip(&expected) {
                scope.spawn(move || {
                    (0..rounds).for_each(|_| {
                        assert_eq!(
                            use_briefly(&Session::start(loader, job).unwrap()),
                            *expected
                        )
                    })
                });
            }
        });
        platform::memory_in_use()
    };
    let warm = churn(rounds / 5);
    report(&json!({ "lists": expected, "growth_kib": churn(rounds) - warm }));
}

unsafe fn fork(loader: &Loader, job: &Job) {
    let session = Session::start(loader, job).unwrap();
    session.labels();
    assert!(platform::fork().is_none_or(|status| status == 0));
    report(&json!({ "devices": use_briefly(&session) }));
    report(&look(loader, job));
}

unsafe fn destroy_at_exit(loader: Loader, job: &Job) {
    static LEFT: Mutex<Option<(Session, vk::Device, Loader, Job)>> = Mutex::new(None);
    extern "C" fn finish() {
        let (session, device, loader, job) = LEFT.lock().unwrap().take().unwrap();
        unsafe { session.destroy(device) };
        drop(session);
        report(&unsafe { look(&loader, &job) });
    }
    let session = Session::start(&loader, job).unwrap();
    let device = Request::default()
        .create(&session, &session.devices().unwrap(), 0)
        .unwrap();
    *LEFT.lock().unwrap() = Some((session, device, loader, job.clone()));
    platform::atexit(finish);
}

unsafe fn harassed(job: &Job) {
    const FILTER: &std::ffi::CStr = c"VK_LOADER_DRIVERS_DISABLE";
    fn is_set() -> bool {
        unsafe { !platform::getenv(FILTER.as_ptr()).is_null() }
    }
    // It exists from the start, so that setting it never moves the array, which libc itself cannot survive.
    platform::set_variable(c"CHURN", c"0");
    let before: Vec<_> = std::env::vars_os().collect();
    let is_done = AtomicBool::new(false);
    let until_done = |work: fn()| {
        (0..)
            .take_while(|_| !is_done.load(Ordering::Relaxed))
            .for_each(|_: u64| work())
    };
    std::thread::scope(|scope| {
        scope.spawn(|| until_done(|| assert!(!is_set())));
        scope.spawn(|| {
            until_done(|| {
                for value in [c"1", c"0"] {
                    platform::set_variable(c"CHURN", value);
                }
            })
        });
        for _ in 0..3 {
            let loader = Loader::open();
            report(&look(&loader, job));
            report(&look(
                &loader,
                &Job {
                    query: None,
                    ..job.clone()
                },
            ));
            let shell = platform::system(c"test -z \"${VK_LOADER_DRIVERS_DISABLE+set}\"".as_ptr());
            let Some(status) = platform::fork() else {
                platform::_exit(i32::from(is_set() || look(&loader, job)["result"] != 0));
            };
            report(&json!({ "children": [shell, status] }));
        }
        is_done.store(true, Ordering::Relaxed);
    });
    assert!(std::env::vars_os().eq(before));
}

unsafe fn time(job: &Job) {
    const REPEATS: u32 = 3;
    let loader = Loader::open();
    let start = Instant::now();
    let session = Session::start(&loader, job).unwrap();
    let devices = session.devices().unwrap();
    let device = Request::default().create(&session, &devices, 0).unwrap();
    let start_up = start.elapsed();
    let ready = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    let (resident, private) = (resident_memory(), private_memory());
    let start = Instant::now();
    (0..REPEATS).for_each(|_| drop(session.devices()));
    let repeat = start.elapsed() / REPEATS;
    session.destroy(device);
    report(
        &json!({ "start_up_us": start_up.as_secs_f64() * 1e6, "repeat_us": repeat.as_secs_f64() * 1e6, "resident_kib": resident, "private_kib": private, "ready_ns": ready.as_nanos() as u64 }),
    );
}

pub unsafe fn run(job: &Job) {
    match &job.scenario {
        Scenario::Once => report(&look(&Loader::open(), job)),
        Scenario::Sweep(variable, values) => {
            let loader = Loader::open();
            let _keeps_libraries_loaded = Session::start(&loader, job);
            for value in values {
                std::env::set_var(variable, value);
                report(&look(&loader, job));
            }
        }
        Scenario::Replug => {
            let loader = Loader::open();
            let session = Session::start(&loader, job).unwrap();
            report(&json!({ "devices": use_briefly(&session) }));
            std::env::set_var("SIM_REPLUGGED", "1");
            report(&json!({ "devices": use_briefly(&session) }));
            std::env::remove_var("SIM_REPLUGGED");
            report(&json!({ "devices": use_briefly(&session) }));
        }
        Scenario::Threads(names, rounds) => threads(&Loader::open(), job, names, *rounds),
        Scenario::Repeat(rounds) => {
            let loader = Loader::open();
            (0..*rounds).for_each(|_| report(&look(&loader, job)));
        }
        Scenario::CloseStderr(successor) => {
            platform::close_stderr();
            let _file = successor
                .as_ref()
                .map(|path| std::fs::File::create(path).unwrap());
            report(&look(&Loader::open(), job));
        }
        Scenario::Detached(file) => {
            platform::detach();
            std::fs::write(file, look(&Loader::open(), job).to_string()).unwrap();
        }
        Scenario::Fork => fork(&Loader::open(), job),
        Scenario::DestroyAtExit => destroy_at_exit(Loader::open(), job),
        Scenario::UnloadThenExitThread => {
            let visit = || report(&look(&Loader::open(), job));
            (0..3).for_each(|_| std::thread::scope(|scope| scope.spawn(visit).join().unwrap()));
        }
        Scenario::Wait => {
            let loader = Loader::open();
            let session = Session::start(&loader, job).unwrap();
            report(&json!({ "devices": session.labels() }));
            std::io::stdin().read_line(&mut String::new()).unwrap();
            report(&json!({ "devices": use_briefly(&session) }));
        }
        Scenario::Harassed => harassed(job),
        Scenario::Steps(list) => steps::run(list),
        Scenario::Time => time(job),
    }
}
