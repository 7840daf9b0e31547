//! `vkpick use`.

use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;

use vkpick::decide::same_gpu;
use vkpick::device::names::driver;
use vkpick::device::{Device, Record};
use vkpick::policy::app::file_name;
use vkpick::policy::{Program, Selector, Value, syntax};
use vkpick::text::quoted;
use vkpick::{platform, settings};

use crate::args::UseArgs;
use crate::edit::Editor;
use crate::files::{self, cannot};
use crate::list::View;
use crate::output::{self, Page};
use crate::{Result, survey};

fn parse(text: &str) -> Result<(Value, Selector)> {
    let value = if text.trim_start().starts_with('{') {
        syntax::parse_variable(text, false)
    } else {
        Ok(Value::from_text(text, 0))
    };
    let parsed = value
        .and_then(|value| Selector::parse(&value, platform::find_node).map(|selector| (value, selector)));
    parsed.map_err(|mistake| mistake.cause.to_string())
}

/// The most lasting selector that picks this GPU and no other. Model IDs survive a change of slot or
/// driver; NVIDIA's UUIDs survive a change of slot; names survive the least.
fn identity(view: &View, index: usize) -> Result<String> {
    let device = &view.devices[index];
    let facts = &device.identity;
    let by_driver = device.driver_id().map(|id| format!("driver={}", driver::word(id)));
    let candidates = [
        by_driver.filter(|_| device.is_software()),
        Some(format!("{:04x}:{:04x}", facts.vendor_id, facts.device_id)).filter(|_| facts.device_id != 0),
        facts.uuid.map(|uuid| uuid.to_string()),
        device.pci().map(|address| address.to_string()),
        Some(format!("name={}", facts.name)),
        device.driver_id().zip(device.pci()).map(|(id, address)| {
            format!("{{ pci = \"{address}\", driver = {} }}", quoted(&driver::word(id)))
        }),
    ];
    // A duplicate entry may match too, as long as dedupe will hide it.
    let is_same =
        |other: &usize| *other == index || (view.policy.dedupe && same_gpu(device, &view.devices[*other]));
    let picks_it = |text: &String| {
        let matched = parse(text).map(|(_, selector)| selector.select(&view.devices)).unwrap_or_default();
        matched.contains(&index) && matched.iter().all(is_same)
    };
    candidates
        .into_iter()
        .flatten()
        .find(picks_it)
        .ok_or_else(|| format!("nothing lasting tells {} from another device", facts.name))
}

/// The selector to save, and a note for the comment beside it.
fn resolve(text: &str, program: &Program, devices: &Result<Vec<Record>>) -> Result<(Value, String)> {
    let (value, selector) = parse(text)?;
    let Selector::Position(position) = selector else {
        if devices.as_ref().is_ok_and(|devices| selector.select(devices).is_empty()) {
            output::warn(&format!("{value} matches nothing now; it is saved, and is skipped until it does"));
        }
        return Ok((value, String::new()));
    };
    let view = View::new(program, devices.clone()?);
    let positions = || view.decision.verdicts.iter().map(|verdict| verdict.position);
    let index = positions().position(|place| place == Some(position)).ok_or_else(|| {
        let (existing, visible) = (view.devices.len(), positions().flatten().count());
        format!("no position {position}; they count from 0, and of {existing} devices {visible} are visible")
    })?;
    Ok((parse(&identity(&view, index)?)?.0, format!(": {}", view.devices[index].name())))
}

/// Applies `change` to the file under a lock, and says whether anything changed.
fn rewrite(path: &Path, exe: Option<&str>, change: impl Fn(&mut Editor<'_>) -> Result<()>) -> Result<bool> {
    // Through any link, which a dotfile manager may have put there.
    let linked = || fs::read_link(path).map(|target| path.with_file_name(target));
    let path = &path
        .canonicalize()
        .or_else(|_| linked())
        .or_else(|_| std::path::absolute(path))
        .map_err(|error| cannot("use", path, &error))?;
    let folder = path.parent().unwrap_or(path);
    let lock = fs::create_dir_all(folder)
        .and_then(|()| File::open(folder))
        .map_err(|error| cannot("write", path, &error))?;
    // Some network file systems cannot lock; the write is atomic all the same.
    let _ = lock.lock();

    let unchanged = |cause: String| format!("{cause}; nothing was changed");
    let before = if path.exists() {
        settings::read_policy(path).map_err(|fault| unchanged(fault.to_string()))?
    } else {
        String::new()
    };
    syntax::parse_file(&before)
        .map_err(|mistake| unchanged(mistake.within(&settings::source_of(path)).to_string()))?;
    let mut editor = Editor { text: before.clone(), exe };
    change(&mut editor).map_err(|cause| unchanged(format!("{}: {cause}", path.display())))?;
    if editor.text != before {
        files::replace(path, editor.text.as_bytes())?;
    }
    Ok(editor.text != before)
}

pub fn choose(args: &UseArgs) -> Result<ExitCode> {
    let path = settings::user_policy().ok_or("HOME is not set to an absolute path")?;
    let exe = args.exe.as_deref().map(file_name);
    let program = Program { executables: exe.map(str::to_owned).into_iter().collect(), ..Program::default() };
    let devices = survey::all_devices().map_err(String::from);
    let choice = args.selector.as_deref().map(|text| resolve(text, &program, &devices)).transpose()?;
    let changed = rewrite(&path, exe, |editor| {
        if args.only {
            editor.set("limit", "1", " --only")?;
        } else if editor.wrote("limit")? {
            editor.remove("limit")?;
        }
        match &choice {
            Some((value, note)) => editor.set("prefer", &format!("[{value}]"), note),
            None => editor.remove("prefer"),
        }
    })?;

    let mut page = Page::new();
    page.line(&match (&choice, changed) {
        (Some((value, _)), _) => format!(
            "Saved prefer = [{value}]{} in {}",
            if args.only { " and limit = 1" } else { "" },
            path.display()
        ),
        (None, true) => format!("Removed the choice from {}", path.display()),
        (None, false) => format!("No choice is saved in {}", path.display()),
    });
    let view = View::new(&program, devices.unwrap_or_default());
    if let Some(first) = view.decision.visible.first() {
        page.line(&format!(
            "First now: {}, by {}",
            view.devices[*first].name(),
            view.decision.verdicts[*first].rule
        ));
    }
    page.print()
}
