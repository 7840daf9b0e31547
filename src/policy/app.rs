//! `[[app]]` sections: settings for some programs.

use super::fault::{Cause, Mistake, Origin, Source};
use super::pattern::Pattern;
use super::value::{Kind, Table, Value};

/// What a section can know about a program.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The paths or names of the executable and of `argv[0]`.
    pub executables: Vec<String>,
    pub name: Option<String>,
    pub engine: Option<String>,
    pub windowed: bool,
}

/// Splits on either slash, because Wine shows Windows paths.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether an instance extension makes surfaces for a window system.
pub fn is_platform_surface(extension: &str) -> bool {
    extension.ends_with("_surface") && !matches!(extension, "VK_KHR_surface" | "VK_EXT_headless_surface")
}

#[derive(Clone, Debug, Default)]
pub struct Match {
    exe: Option<Vec<Pattern>>,
    name: Option<Vec<Pattern>>,
    engine: Option<Vec<Pattern>>,
    windowed: Option<bool>,
}

fn allows<'a>(patterns: &Option<Vec<Pattern>>, mut texts: impl Iterator<Item = &'a str>) -> bool {
    patterns
        .as_ref()
        .is_none_or(|patterns| texts.any(|text| patterns.iter().any(|pattern| pattern.matches(text))))
}

impl Match {
    fn parse(value: &Value) -> Result<Self, Mistake> {
        let patterns = |value: &Value| value.each(|item| item.text().map(Pattern::whole)).map(Some);
        let mut parsed = Self::default();
        for (field, value) in value.table()? {
            match field.as_str() {
                "exe" => parsed.exe = patterns(value)?,
                "name" => parsed.name = patterns(value)?,
                "engine" => parsed.engine = patterns(value)?,
                "windowed" => parsed.windowed = Some(value.flag()?),
                _ => {
                    let expected = || vec!["exe", "name", "engine", "windowed"];
                    return Err(value.mistake(Cause::unknown("match field", field, expected)));
                }
            }
        }
        Ok(parsed)
    }

    pub fn matches(&self, program: &Program) -> bool {
        allows(&self.exe, program.executables.iter().map(|path| file_name(path)))
            && allows(&self.name, program.name.as_deref().into_iter())
            && allows(&self.engine, program.engine.as_deref().into_iter())
            && self.windowed.is_none_or(|windowed| windowed == program.windowed)
    }

    /// Whether it asks for something that is known only once the program creates an instance.
    pub fn needs_instance(&self) -> bool {
        self.name.is_some() || self.engine.is_some() || self.windowed.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Section {
    pub origin: Origin,
    pub condition: Match,
    pub entries: Table,
}

impl Section {
    pub(super) fn parse(value: Value, source: &Source) -> Result<Self, Mistake> {
        let Kind::Table(mut entries) = value.kind else {
            return Err(value.expected("an [[app]] section"));
        };
        let Some(index) = entries.iter().position(|(key, _)| key == "match") else {
            return Err(Cause::from("this [[app]] section has no `match`").at(value.line));
        };
        let condition = Match::parse(&entries.remove(index).1)?;
        Ok(Self { origin: source.at(value.line), condition, entries })
    }
}
