//! `vkpick list`.

use std::process::ExitCode;

use comfy_table::{Table, presets};
use vkpick::decide::{Decision, decide, unmatched_rules};
use vkpick::device::names::driver;
use vkpick::device::{Device, Record};
use vkpick::plan::{Additions, InstanceTerms, Request, instance::plan_instance, plan};
use vkpick::policy::{Fault, Policy, Program};
use vkpick::text::{joined, printable};
use vkpick::{LAYER_NAME, settings};

use crate::args::ListArgs;
use crate::manifests::IMPLICIT_LAYERS;
use crate::output::{self, Page, Style};
use crate::{Result, json, survey};

/// The layer's decision for one program.
pub struct View {
    pub policy: Policy,
    pub faults: Vec<Fault>,
    pub devices: Vec<Record>,
    pub decision: Decision,
}

impl View {
    pub fn new(program: &Program, devices: Vec<Record>) -> Self {
        let (policy, faults) = settings::load().resolve(program);
        let decision = decide(&policy, &devices);
        Self { policy, faults, devices, decision }
    }

    pub fn visible(&self) -> impl Iterator<Item = &Record> {
        self.decision.visible.iter().map(|index| &self.devices[*index])
    }

    /// The number to show for a device.
    pub fn position(&self, index: usize) -> Option<usize> {
        let verdict = &self.decision.verdicts[index];
        verdict.position.filter(|_| verdict.hidden.is_none())
    }

    /// What is added for a program that uses the device's own Vulkan version and asks for nothing.
    pub fn additions(&self, device: &Record) -> Additions {
        let mut terms = InstanceTerms { api: device.api(), extensions: Vec::new() };
        terms.extensions =
            plan_instance(&self.policy, &terms).extensions.into_iter().map(str::to_owned).collect();
        plan(&self.policy, &terms, std::slice::from_ref(device), &Request::default()).additions
    }

    /// Sentences on rules that do not do what they seem to.
    pub fn remarks(&self) -> Vec<String> {
        let unmatched = unmatched_rules(&self.policy, &self.devices)
            .into_iter()
            .map(|rule| format!("{rule} matches nothing"));
        self.decision.notes.iter().map(ToString::to_string).chain(unmatched).collect()
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

fn row(view: &View, index: usize) -> [String; 7] {
    let device = &view.devices[index];
    [
        or_dash(view.position(index)),
        printable(device.name()),
        device.identity.device_type.word().to_owned(),
        format!("{} GiB", device.memory_gib()),
        device.api().to_string(),
        format!("{} {}", device.driver_id().map_or("?".to_owned(), driver::word), device.driver_version()),
        or_dash(device.pci()),
    ]
}

fn details(view: &View, index: usize) -> Vec<String> {
    let device = &view.devices[index];
    let identity = &device.identity;
    let mut lines = vec![format!(
        "id {:04x}:{:04x}, uuid {}",
        identity.vendor_id,
        identity.device_id,
        or_dash(identity.uuid)
    )];
    let verdict = &view.decision.verdicts[index];
    if verdict.hidden.is_none() {
        let additions = view.additions(device);
        lines.push(format!("placed by {}", verdict.rule));
        lines.push(format!(
            "enables {}",
            if additions.is_empty() { "nothing".to_owned() } else { joined(additions.names(), ", ") }
        ));
    }
    lines
}

fn write_table(page: &mut Page, view: &View, verbose: bool) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(["#", "DEVICE", "TYPE", "MEMORY", "VULKAN", "DRIVER", "PCI"]);
    table.add_rows(view.decision.listing().map(|index| row(view, index)));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let mut lines = table.lines();
    page.styled(Style::Bold, lines.next().unwrap_or_default().trim_end());
    for (place, (index, line)) in view.decision.listing().zip(lines).enumerate() {
        let reason = view.decision.reason(index, &view.devices);
        let style = match (&reason, place) {
            (Some(_), _) => Style::Dim,
            (None, 0) => Style::Green,
            (None, _) => Style::Plain,
        };
        page.styled(style, line.trim_end());
        reason.iter().for_each(|reason| page.styled(Style::Yellow, &format!("     hidden: {reason}")));
        if verbose {
            details(view, index).iter().for_each(|line| page.styled(Style::Dim, &format!("     {line}")));
        }
    }
}

fn advice(view: &View) -> Option<&'static str> {
    let is_installed = || IMPLICIT_LAYERS.find().iter().any(|layer| layer.name() == LAYER_NAME);
    if view.devices.is_empty() {
        Some("Vulkan has no device here; `vkpick doctor` may say why.")
    } else if settings::is_disabled() {
        Some("VKPICK_DISABLE is set, so programs started from here see every device.")
    } else if view.decision.visible.is_empty() {
        Some("Every device is hidden, so Vulkan programs will fail to start.")
    } else if !is_installed() {
        Some(
            "The layer is not installed: programs get this list under `vkpick run`, or after `vkpick install`.",
        )
    } else {
        None
    }
}

pub fn list(args: &ListArgs) -> Result<ExitCode> {
    let view = View::new(&args.program.clone().into_program(), survey::all_devices()?);
    view.faults.iter().for_each(|fault| output::warn(fault));
    if args.json {
        return output::print(&format!("{:#}\n", json::describe(&view)));
    }
    let mut page = Page::new();
    if !view.devices.is_empty() {
        write_table(&mut page, &view, args.verbose);
    }
    for remark in view.remarks().iter().map(String::as_str).chain(advice(&view)) {
        page.line("");
        page.styled(Style::Yellow, remark);
    }
    page.print()
}
