//! Lists the saved choices, with the GPU that each gives now.

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use vkpick::core::device::Device;
use vkpick::core::policy::{Authority, Origin, Value};
use vkpick::core::text::joined;
use vkpick::system::settings;

use super::choice::Choice;
use super::policy_file::{Block, PolicyFile};
use super::section_index::SectionIndex;
use crate::args::UseArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::gpu_selectors::GpuSelectors;
use crate::loader::status;
use crate::output::{self, Fit, Page, Row, Table, or_dash};
use crate::report::remarks;
use crate::report::view::{View, overridden_by};

pub struct ListedChoice {
    choice: Choice,
    origin: Origin,
    /// Whether it is in a file that `use --reset` takes it out of.
    pub is_removable: bool,
    /// The device that its programs get first.
    gpu: Option<String>,
    /// Why that is not the one that it names.
    remark: Option<String>,
}

/// An item as it would be typed.
fn typed(item: &Value) -> String {
    item.text().map_or(item.to_string(), str::to_owned)
}

/// What decides how a trial ends: the list that the policy gives, and the variables that the loader reads.
type Circumstances = (Vec<usize>, Vec<(String, String)>);

/// The device that the choice's programs get first, and why that is not the one that it names.
/// The error says why that cannot be told, or why the choice does not reach them.
fn effect_of(
    choice: &Choice,
    context: &Context,
    index: &SectionIndex,
    tried: &mut HashMap<Circumstances, Context>,
) -> Result<(Option<String>, Option<String>), String> {
    let enumeration = context
        .all_devices()
        .map_err(|failure| failure.to_string())?;
    let mut context = index.narrow(context.for_programs(&choice.programs));
    let view = View::as_if_on(&context, &enumeration);
    // There may be thousands of choices, and each trial starts the drivers.
    if !context.turns_layers_off() {
        let key = (
            view.decision.visible.clone(),
            context.environment.starting_with("VK"),
        );
        context.share_trial(tried.entry(key).or_insert(context.clone()));
    }
    let visible = Vec::from_iter(view.visible());
    if let Some(obstacle) =
        status::obstacle(&context).or_else(|| status::other_list(&context, &visible))
    {
        return Err(obstacle.to_string());
    }
    let chosen = GpuSelectors::saved(&choice.prefer, &view.devices).select(&view.devices);
    let gpu = view.visible().next().map(|device| device.name().to_owned());
    if chosen.is_empty() {
        return Ok((gpu, Some("it matches no device now".to_owned())));
    }
    Ok((gpu, overridden_by(context.sources(), &view, &chosen)))
}

impl ListedChoice {
    fn to_json(&self) -> serde_json::Value {
        let choice = &self.choice;
        json!({
            "match": choice.programs.to_json(),
            "game": choice.programs.title,
            "prefer": choice.prefer.iter().map(typed).collect::<Vec<_>>(),
            "pin": choice.pin == Some(true),
            "insist": choice.insist == Some(true),
            "only": choice.is_only(),
            "gpu": self.gpu,
            "remark": self.remark,
            "file": self.origin.source.at(0).to_string(),
            "line": self.origin.line,
        })
    }

    fn row(&self, is_verbose: bool) -> Row {
        let choice = &self.choice;
        let mut what = joined(choice.prefer.iter().map(typed), ",");
        for (is_on, word) in [
            (choice.is_only() && !choice.programs.is_for_some(), ", only"),
            (choice.pin == Some(true) && is_verbose, ", pinned"),
            (choice.skip_drivers == Some(true), ", skips drivers"),
        ] {
            if is_on {
                what += word;
            }
        }
        let programs = choice.programs.to_string();
        let mut row = Row::from(vec![programs, what, or_dash(self.gpu.as_ref())]);
        if is_verbose {
            row.cells.push(self.origin.to_string());
        }
        if let Some(remark) = &self.remark {
            row.details.push((output::PLAIN, remark.clone()));
        }
        row
    }
}

/// From every policy file in force, since older releases' choices may be in any.
pub fn find_all(context: &Context) -> Vec<ListedChoice> {
    let (mut listed, index) = (Vec::new(), SectionIndex::new(context));
    let mut tried = HashMap::new();
    let users = settings::user_policy(&context.environment);
    for (authority, path) in settings::policy_files(&context.environment) {
        // The caller warns of a file that cannot be read.
        let file = PolicyFile::read(authority, &path).unwrap_or_default();
        for Block { choice, origin, .. } in file.choices() {
            let effect = effect_of(choice, context, &index, &mut tried);
            let (gpu, remark) = effect.unwrap_or_else(|obstacle| (None, Some(obstacle)));
            listed.push(ListedChoice {
                choice: choice.clone(),
                origin: origin.clone(),
                is_removable: authority == Authority::Choice || Some(&path) == users.as_ref(),
                gpu,
                remark,
            });
        }
    }
    listed
}

pub fn write_table(page: &mut Page, listed: &[ListedChoice], is_verbose: bool) {
    let mut columns = vec![
        ("FOR", Fit::IsCut),
        ("CHOICE", Fit::IsCut),
        ("GPU NOW", Fit::IsCut),
    ];
    if is_verbose {
        columns.push(("SAVED AT", Fit::MovesBelow));
    }
    let rows = listed.iter().map(|choice| choice.row(is_verbose)).collect();
    Table { columns, rows }.write_to(page);
}

pub fn list(context: &Context, args: &UseArgs) -> Result<ExitCode> {
    for error in context.sources().errors() {
        output::warn(&Kind::PolicyError.problem(error));
    }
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
        write_table(&mut page, &listed, args.verbose);
    }
    if let Ok(enumeration) = context.all_devices()
        && let Some(remark) = remarks::missing_gpus(&enumeration.devices)
    {
        page.remark(&remark);
    }
    page.print()
}
