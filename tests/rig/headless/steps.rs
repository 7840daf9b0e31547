//! A program that takes some steps and then holds still, so that a test can look at it from outside.

use serde::Deserialize;
use serde_json::json;

#[cfg(unix)]
use crate::habits::Habit;
use crate::request::Request;
use crate::session::{Loader, Session};
use crate::{Job, platform, report};

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    /// Makes an instance, which lives to the end.
    Instance(Box<Job>),
    /// Reports the last instance's list.
    List,
    /// Makes a device at this place in the last instance's list, and reports which it is.
    Device(usize),
    /// This many instances, each with a new name and a device. Reports the memory in use after them.
    Churn(usize),
    /// Waits for a line on stdin, or for its end.
    Hold,
    #[cfg(unix)]
    #[serde(untagged)]
    Habit(Habit),
}

pub struct Program {
    sessions: Vec<Session>,
    loader: Loader,
}

unsafe fn use_device(session: &Session, place: usize) -> String {
    let devices = session.devices().unwrap();
    session.destroy(Request::default().create(session, &devices, place).unwrap());
    session.label(devices[place])
}

fn hold() {
    report(&json!({ "holding": std::process::id() }));
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

impl Program {
    fn session(&self) -> &Session {
        self.sessions.last().unwrap()
    }

    unsafe fn churn(&self, rounds: usize) {
        for round in 0..rounds {
            let job = Job {
                name: Some(format!("{round:04} of {rounds:04}")),
                api: Some(1),
                ..Job::default()
            };
            use_device(&Session::start(&self.loader, &job).unwrap(), 0);
        }
        report(&json!({ "memory_kib": platform::memory_in_use() }));
    }

    pub unsafe fn take(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Instance(job) => self
                    .sessions
                    .push(Session::start(&self.loader, job).unwrap()),
                Step::List => report(&json!({ "devices": self.session().labels() })),
                Step::Device(place) => {
                    report(&json!({ "used": use_device(self.session(), *place) }))
                }
                Step::Churn(rounds) => self.churn(*rounds),
                Step::Hold => hold(),
                #[cfg(unix)]
                Step::Habit(habit) => habit.indulge(self),
            }
        }
    }
}

pub unsafe fn run(steps: &[Step]) {
    let mut program = Program {
        sessions: Vec::new(),
        loader: Loader::open(),
    };
    program.take(steps);
    hold();
}
