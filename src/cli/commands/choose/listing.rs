//! Lists the saved choices, with the GPU that each gives now.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use vkpick::core::device::Device;
use vkpick::core::policy::{Selector, Value};
use vkpick::core::text::joined;
use vkpick::system::{platform, settings};

use super::saved::{self, Saved};
use super::{file, lines};
use crate::args::UseArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::loader::status::layer_status;
use crate::output::{self, Fit, Page, Row, Table, or_dash};
use crate::report::remarks;
use crate::report::view::{View, overridden_by};
use crate::report::wording::Wording;

pub struct ListedChoice {
    choice: Saved,
    file: PathBuf,
    /// The device that its programs get first.
    gpu: Option<String>,
    /// Why that is not the one that it names.
    remark: Option<String>,
}

fn preferred(choice: &Saved) -> &[Value] {
    choice.value("prefer").map_or(&[], Value::items)
}

/// An item as it would be typed.
fn typed(item: &Value) -> String {
    item.text().map_or(item.to_string(), str::to_owned)
}

/// The device that the choice's programs get first, and why that is not the one that it names.
/// The error says why that cannot be told, or why the choice does not reach them.
fn effect_of(
    choice: &Saved,
    context: &Context,
) -> Result<(Option<String>, Option<String>), String> {
    if choice.programs.is_invalid {
        return Err("it is skipped; `vkpick check` names the error".to_owned());
    }
    let enumeration = context
        .prober
        .all_devices()
        .map_err(|failure| failure.to_string())?;
    let context = context.for_programs(&choice.programs);
    let placement = layer_status(&context).map_err(|cause| cause.diagnostic().to_string())?;
    let view = View::as_if_on(&context, &enumeration);
    if let Some(below_mesa) = placement.diagnostic()
        && view.decision.visible.len() > 1
    {
        return Err(below_mesa.to_string());
    }
    let selectors = preferred(choice)
        .iter()
        .flat_map(|item| Selector::parse(item, platform::find_node));
    let chosen = Selector::Any(selectors.collect()).select(&view.devices);
    let gpu = view.visible().next().map(|device| device.name().to_owned());
    if chosen.is_empty() {
        return Ok((gpu, Some("it matches no device now".to_owned())));
    }
    Ok((gpu, overridden_by(context.sources(), &view, &chosen)))
}

impl ListedChoice {
    fn new(choice: Saved, file: PathBuf, context: &Context) -> Self {
        let (gpu, remark) = match effect_of(&choice, context) {
            Ok((gpu, remark)) => (gpu, remark),
            Err(obstacle) => (None, Some(obstacle)),
        };
        Self {
            choice,
            file,
            gpu,
            remark,
        }
    }

    fn to_json(&self) -> serde_json::Value {
        let choice = &self.choice;
        json!({
            "match": choice.programs.to_json(),
            "game": choice.programs.title,
            "prefer": preferred(choice).iter().map(typed).collect::<Vec<_>>(),
            "pin": choice.is_on("pin"),
            "insist": choice.is_on("insist"),
            "only": choice.value("limit").is_some(),
            "gpu": self.gpu,
            "remark": self.remark,
            "file": self.file.to_string_lossy(),
            "line": choice.line,
        })
    }

    fn row(&self, wording: &Wording, is_verbose: bool) -> Row {
        let choice = &self.choice;
        let mut what = joined(preferred(choice).iter().map(typed), ",");
        for (is_on, word) in [
            (choice.value("limit").is_some(), ", only"),
            (choice.is_on("pin") && is_verbose, ", pinned"),
            (choice.is_on("skip_drivers"), ", skips drivers"),
        ] {
            if is_on {
                what += word;
            }
        }
        let mut row = Row::from(vec![
            choice.programs.to_string(),
            what,
            or_dash(self.gpu.as_ref()),
        ]);
        if is_verbose {
            row.cells
                .push(format!("{}:{}", self.file.display(), choice.line));
        }
        row.details.extend(
            self.remark
                .iter()
                .map(|remark| (output::PLAIN, wording.with_tilde(remark))),
        );
        row
    }
}

/// From every policy file in force, since one may have been moved into a drop-in.
pub fn find_all(context: &Context) -> Vec<ListedChoice> {
    let mut listed = Vec::new();
    for (authority, path) in settings::policy_files(&context.environment) {
        match file::read(&path, &settings::source_of(authority, &path)) {
            Ok(text) => {
                for choice in saved::find_all(&lines::parse(&text)) {
                    listed.push(ListedChoice::new(choice, path.clone(), context));
                }
            }
            Err(error) => output::warn(
                &Kind::PolicyError.problem(format!("{error:#}; its choices cannot be listed")),
            ),
        }
    }
    listed
}

pub fn write_table(page: &mut Page, context: &Context, listed: &[ListedChoice], is_verbose: bool) {
    let mut columns = vec![
        ("FOR", Fit::IsCut),
        ("CHOICE", Fit::IsCut),
        ("GPU NOW", Fit::IsCut),
    ];
    if is_verbose {
        columns.push(("SAVED AT", Fit::MovesBelow));
    }
    let wording = Wording::new(context, is_verbose);
    let rows = listed
        .iter()
        .map(|choice| choice.row(&wording, is_verbose))
        .collect();
    Table { columns, rows }.write_to(page);
}

pub fn list(context: &Context, args: &UseArgs) -> Result<ExitCode> {
    let listed = find_all(context);
    if args.json {
        let choices: Vec<_> = listed.iter().map(ListedChoice::to_json).collect();
        return output::print_json(&json!({ "choices": choices }));
    }
    let mut page = Page::default();
    if listed.is_empty() {
        page.line(
            "No choice is saved. `vkpick use GPU` saves one, and `vkpick list` shows the GPUs.",
        );
    } else {
        write_table(&mut page, context, &listed, args.verbose);
    }
    if let Ok(enumeration) = context.prober.all_devices()
        && let Some(remark) = remarks::missing_gpus(&enumeration.devices)
    {
        page.remark(&remark);
    }
    page.print()
}
