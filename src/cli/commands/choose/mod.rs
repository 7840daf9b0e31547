//! `vkpick use`.

mod choice;
mod edit;
mod effect;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use vkpick::platform::{self, tooling};
use vkpick::policy::{Fact, Facts, Selector, Tier, Value, syntax};
use vkpick::settings;
use vkpick::text::file_name;

use crate::args::UseArgs;
use crate::files::{self, cannot};
use crate::output::{self, Page};
use crate::survey;
use edit::Editor;

/// Applies `change` to the file under a lock, and says whether anything changed.
fn rewrite(
    path: &Path,
    exe: Option<&str>,
    change: impl Fn(&mut Editor<'_>) -> Result<()>,
) -> Result<bool> {
    // Through any link, which a dotfile manager may have put there.
    let linked = || fs::read_link(path).map(|target| path.with_file_name(target));
    let path = &path
        .canonicalize()
        .or_else(|_| linked())
        .or_else(|_| std::path::absolute(path))
        .with_context(|| cannot("use", path))?;
    let folder = path.parent().unwrap_or(path);
    let _lock = fs::create_dir_all(folder)
        .and_then(|()| tooling::lock_folder(folder))
        .with_context(|| cannot("write", path))?;

    let source = settings::source_of(Tier::User, path);
    let edit = || {
        let before = match path.exists() {
            true => settings::read_policy(&source, path).map_err(|fault| anyhow!("{fault}"))?,
            false => String::new(),
        };
        let check = |text: &str| {
            syntax::parse_file(text).map_err(|mistake| anyhow!("{}", mistake.within(&source)))
        };
        check(&before)?;
        let mut editor = Editor::new(&before, exe).with_context(|| cannot("edit", path))?;
        change(&mut editor)?;
        let after = editor.finish();
        check(&after).with_context(|| cannot("edit", path))?;
        if after != before {
            files::rewrite(path, before.as_bytes(), after.as_bytes())
                .with_context(|| cannot("write", path))?;
        }
        anyhow::Ok(after != before)
    };
    edit().map_err(|error| anyhow!("{error:#}; nothing was changed"))
}

/// Keys that `use` sets beside `prefer`, and removes only if it wrote them.
const COMPANIONS: [&str; 2] = ["insist", "limit"];

fn save(editor: &mut Editor<'_>, args: &UseArgs, choice: Option<&(Value, String)>) -> Result<()> {
    let ours: Vec<&str> = COMPANIONS
        .into_iter()
        .filter(|key| editor.wrote(key))
        .chain(["prefer"])
        .collect();
    let Some((value, note)) = choice else {
        ours.iter().for_each(|key| editor.remove(key));
        return Ok(());
    };
    editor.move_last(&ours)?;
    editor.set("prefer", &format!("[{value}]"), note)?;
    editor.set("insist", &(!args.no_insist).to_string(), "")?;
    if args.only {
        editor.set("limit", "1", " --only")?;
    } else if editor.wrote("limit") {
        editor.remove("limit");
    }
    Ok(())
}

pub fn choose(args: &UseArgs) -> Result<ExitCode> {
    let path = settings::user_policy().context("HOME is not set to an absolute path")?;
    let exe = args.exe.as_deref().map(file_name);
    let plain = Facts::asking(settings::ask_process).plain();
    let facts = args.exe.iter().fold(plain, |facts, exe| {
        facts.with(Fact::Exe, crate::program::executables(exe.as_ref()))
    });
    let survey = survey::all_devices(None);
    let choice = args
        .selector
        .as_deref()
        .map(|text| choice::resolve(text, &facts, &survey))
        .transpose()?;
    let changed = rewrite(&path, exe, |editor| save(editor, args, choice.as_ref()))?;

    crate::survey::inventory::prepare_for_layer();

    let mut page = Page::default();
    page.line(&match (&choice, changed) {
        (Some((value, _)), _) => {
            let limit = if args.only { ", limit = 1" } else { "" };
            format!(
                "Saved prefer = [{value}], insist = {}{limit} in {}",
                !args.no_insist,
                path.display()
            )
        }
        (None, true) => format!("Removed the choice from {}", path.display()),
        (None, false) => format!("No choice is saved in {}", path.display()),
    });
    match survey {
        Ok(survey) => {
            let selector =
                choice.and_then(|(value, _)| Selector::parse(&value, platform::find_node).ok());
            effect::describe(&mut page, args, &facts, selector.as_ref(), &survey);
        }
        Err(failure) => output::warn(&format_args!("its effect is unknown: {failure}")),
    }
    page.print()
}
