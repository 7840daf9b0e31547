//! `match.exe`: file names, paths and globs. None is looked up, since one may lie on a dead mount.

use crate::core::policy::syntax::error::ValueError;
use crate::core::policy::syntax::pattern::Pattern;
use crate::core::policy::syntax::value::Value;
use crate::core::policy::variables::Lookups;
use crate::core::text::file_name;

#[derive(Clone, Debug, Default)]
pub struct Paths {
    file_names: Vec<Pattern>,
    whole: Vec<Pattern>,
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
        self.whole.push(Pattern::whole(&with_slashes(&path)));
        let written = with_slashes(written);
        if !written.starts_with('/') {
            let as_an_ending = format!("*/{}", written.trim_start_matches("./"));
            self.whole.push(Pattern::whole(&as_an_ending));
        }
    }

    pub fn matches(&self, program: &str) -> bool {
        Pattern::any_matches(&self.file_names, file_name(program))
            || Pattern::any_matches(&self.whole, &with_slashes(program))
    }
}
