//! `match.exe`: file names, paths and globs.

use std::sync::{Arc, OnceLock};

use crate::core::policy::syntax::error::ValueError;
use crate::core::policy::syntax::pattern::Pattern;
use crate::core::policy::syntax::value::Value;
use crate::core::policy::variables::Lookups;
use crate::core::text::file_name;

/// A path that may lead through a link. To follow it touches the disk, which can stall, so that is
/// done once, and only when nothing else has settled the match.
#[derive(Debug)]
struct Symlink {
    path: String,
    follow: fn(&str) -> Option<String>,
    target: OnceLock<Option<Pattern>>,
}

impl Symlink {
    fn leads_to(&self, program: &str) -> bool {
        let follow = || Some(Pattern::whole(&with_slashes(&(self.follow)(&self.path)?)));
        let target = self.target.get_or_init(follow);
        target
            .as_ref()
            .is_some_and(|target| target.matches(program))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Paths {
    file_names: Vec<Pattern>,
    whole: Vec<Pattern>,
    links: Vec<Arc<Symlink>>,
}

/// Wine's paths have backslashes.
fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

impl Paths {
    pub fn parse(value: &Value, lookups: Lookups) -> Result<Self, ValueError> {
        let mut paths = Self::default();
        for item in value.items() {
            paths.add(item.text()?, lookups);
        }
        Ok(paths)
    }

    fn add(&mut self, written: &str, lookups: Lookups) {
        if file_name(written) == written {
            self.file_names.push(Pattern::whole(written));
            return;
        }
        let path = (lookups.expand_home)(written);
        let pattern = Pattern::whole(&with_slashes(&path));
        if !pattern.is_glob() {
            self.links.push(Arc::new(Symlink {
                path,
                follow: lookups.follow_links,
                target: OnceLock::new(),
            }));
        }
        self.whole.push(pattern);
        let written = with_slashes(written);
        if !written.starts_with('/') {
            let as_an_ending = format!("*/{}", written.trim_start_matches("./"));
            self.whole.push(Pattern::whole(&as_an_ending));
        }
    }

    pub fn match_as_written(&self, program: &str) -> bool {
        Pattern::any_matches(&self.file_names, file_name(program))
            || Pattern::any_matches(&self.whole, &with_slashes(program))
    }

    pub fn have_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn lead_to(&self, program: &str) -> bool {
        let program = with_slashes(program);
        // A bare name is no link's target, so nothing need be followed for it.
        program.contains('/') && self.links.iter().any(|link| link.leads_to(&program))
    }
}
