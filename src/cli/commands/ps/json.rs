//! `vkpick ps --json`. Scripts depend on these fields, so none may go or change its meaning.

use serde_json::{Value, json};
use vkpick::core::record::DeviceRecord;

use super::power::GpuPower;
use super::why;
use crate::process::Process;

fn device(gpu: &DeviceRecord) -> Value {
    json!({
        "name": gpu.name,
        "visible": gpu.reason.is_none(),
        "reason": gpu.reason,
        "rule": { "key": gpu.rule.key, "value": gpu.rule.value, "origin": gpu.rule.origin },
        "used": gpu.is_used(),
        "pci": gpu.pci.map(|address| address.to_string()),
        "uuid": gpu.uuid.map(|uuid| uuid.to_string()),
        "changes": gpu.changes,
    })
}

/// The main instance's list, with what the others have used laid over it.
fn devices(process: &Process) -> Vec<Value> {
    let mut merged = process.main_instance().cloned().unwrap_or_default();
    for (_, gpu) in process.used() {
        merged.put_gpu(gpu.clone());
    }
    merged.gpus.iter().map(device).collect()
}

fn remarks(process: &Process) -> Vec<String> {
    let mut remarks = Vec::new();
    for (instance, gpu) in process.used() {
        remarks.push(format!("{}: {}", gpu.name, why::used(instance, gpu)));
    }
    if remarks.is_empty() {
        remarks.push(why::none_used(process));
        remarks.extend(why::open_nodes(process));
    }
    for remark in process
        .instances()
        .iter()
        .flat_map(|instance| &instance.remarks)
    {
        if !remarks.contains(remark) {
            remarks.push(remark.clone());
        }
    }
    remarks
}

fn describe_one(process: &Process) -> Value {
    let main = process.main_instance();
    json!({
        "pid": process.running.pid,
        "exe": process.exe(),
        "name": main.and_then(|instance| instance.name.as_ref()),
        "engine": main.and_then(|instance| instance.engine.as_ref()),
        "layer": process.record.is_ok(),
        "remarks": remarks(process),
        "devices": devices(process),
    })
}

pub fn describe(processes: &[&Process], gpus: &[GpuPower<'_>]) -> Value {
    json!({
        "processes": processes.iter().copied().map(describe_one).collect::<Vec<_>>(),
        "gpus": gpus.iter().map(GpuPower::to_json).collect::<Vec<_>>(),
    })
}
