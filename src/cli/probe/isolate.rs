//! Finds the other layers that make a probe fail.
//!
//! Other layers stay on in a probe, since they shape what our layer receives. So an overlay that
//! crashes would make every driver seem broken. When a probe fails, it is therefore repeated:
//!
//! ```text
//! with every layer         crashes
//! with no layer            works      so the drivers are sound
//! with Mesa's layer alone  works
//! with the overlay alone   crashes    so it is faulty, and is off in every later probe
//! ```
//!
//! A layer is turned off by the variable in its manifest, which every loader obeys.

use std::path::PathBuf;
use std::thread;

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{DISABLE_LAYERS, ENABLE_LAYERS, INSTANCE_LAYERS};
use vkpick::system::manifests::IMPLICIT_LAYERS;

use super::{Enumeration, Probe, ProbeError};
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests;

#[derive(Clone, PartialEq)]
enum OtherLayer {
    Implicit {
        name: String,
        manifest: PathBuf,
        switch: String,
    },
    /// The layers that this variable names, which may have no switch of their own.
    ListedIn(&'static str),
}

/// A layer, and what it did as a verb phrase.
type Failure = (OtherLayer, String);

/// What the probes have shown so far.
#[derive(Default)]
pub(super) struct Isolation {
    faulty: Vec<OtherLayer>,
    pub unreported: Vec<Diagnostic>,
    pub suspects_a_driver: bool,
}

impl OtherLayer {
    fn switch(&self) -> &str {
        match self {
            Self::Implicit { switch, .. } => switch,
            Self::ListedIn(variable) => variable,
        }
    }

    fn diagnostic(&self, what: &str) -> Diagnostic {
        match self {
            Self::Implicit {
                name,
                manifest,
                switch,
            } => Kind::FaultyLayer
                .problem(format!("the layer {name} of {} {what}", manifest.display()))
                .cure(format!(
                    "update or remove that layer, or turn it off with {switch}=1"
                )),
            Self::ListedIn(variable) => Kind::FaultyLayer
                .problem(format!("a layer that {variable} names {what}"))
                .cure(format!("unset {variable}")),
        }
    }
}

/// Every layer but ours that may be in the probe.
fn other_layers(probe: &Probe) -> Vec<OtherLayer> {
    let mut layers = Vec::new();
    for layer in manifests::find(&IMPLICIT_LAYERS, &probe.environment) {
        if layer.name() != LAYER_NAME
            && layer.is_native()
            && let Some(switch) = layer.off_switch()
        {
            layers.push(OtherLayer::Implicit {
                name: layer.name().to_owned(),
                manifest: layer.path.clone(),
                switch: switch.to_owned(),
            });
        }
    }
    for variable in [INSTANCE_LAYERS, ENABLE_LAYERS] {
        if probe.environment.has(variable) {
            layers.push(OtherLayer::ListedIn(variable));
        }
    }
    layers
}

/// What happened, if a layer could have caused it.
fn symptom(answer: &Result<Enumeration, ProbeError>) -> Option<&str> {
    match answer {
        Err(ProbeError::Broken(what) | ProbeError::Died(what)) => Some(what),
        _ => None,
    }
}

fn without<'a>(probe: &Probe, layers: impl IntoIterator<Item = &'a OtherLayer>) -> Probe {
    let mut probe = probe.clone();
    for layer in layers {
        match layer {
            OtherLayer::Implicit { switch, .. } => probe.environment.set(switch, "1"),
            OtherLayer::ListedIn(variable) => probe.environment.unset(variable),
        }
    }
    probe
}

pub(super) fn run_without_layers(probe: &Probe) -> Result<Enumeration, ProbeError> {
    without(probe, &other_layers(probe)).run()
}

/// What the probe does wrong with this layer alone.
fn try_alone(probe: &Probe, layer: &OtherLayer, all: &[OtherLayer]) -> Option<String> {
    let (same_switch, others): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|other| other.switch() == layer.switch());
    let mut probe = without(probe, others);
    // Only the loader's filter can part layers that share a switch.
    let mut filter = Vec::from_iter(probe.environment.get(DISABLE_LAYERS));
    for other in same_switch {
        if let (OtherLayer::Implicit { name, .. }, OtherLayer::Implicit { name: kept, .. }) =
            (other, layer)
            && name != kept
        {
            filter.push(name.clone());
        }
    }
    if !filter.is_empty() {
        probe.environment.set(DISABLE_LAYERS, filter.join(","));
    }
    symptom(&probe.run()).map(str::to_owned)
}

/// Tries them all at the same time, so that several hangs take no longer than one.
fn try_each(
    layers: &[OtherLayer],
    trial: impl Fn(&OtherLayer) -> Option<String> + Sync,
) -> Vec<Failure> {
    thread::scope(|scope| {
        let trials: Vec<_> = layers
            .iter()
            .map(|layer| scope.spawn(|| trial(layer)))
            .collect();
        let mut failures = Vec::new();
        for (layer, trial) in layers.iter().zip(trials) {
            if let Ok(Some(what)) = trial.join() {
                failures.push((layer.clone(), what));
            }
        }
        failures
    })
}

impl Isolation {
    /// Runs a probe without the faulty layers. So if it fails, the cause is a driver.
    pub fn run(&mut self, probe: &Probe) -> Result<Enumeration, ProbeError> {
        // This order spares a second wait for a driver that hangs.
        if self.suspects_a_driver {
            run_without_layers(probe)?;
        }
        let answer = without(probe, &self.faulty).run();
        match symptom(&answer) {
            Some(what) if !other_layers(probe).is_empty() => self.run_again(probe, what),
            _ => answer,
        }
    }

    /// For a probe that did `what`, and has layers that may be the cause.
    fn run_again(&mut self, probe: &Probe, what: &str) -> Result<Enumeration, ProbeError> {
        let without_layers =
            run_without_layers(probe).inspect_err(|_| self.suspects_a_driver = true)?;
        let failures = self.find_faulty(probe, what);
        if failures.is_empty() {
            return Ok(without_layers);
        }
        for (layer, what) in failures {
            self.unreported.push(layer.diagnostic(&what));
            self.faulty.push(layer);
        }
        Ok(without(probe, &self.faulty).run().unwrap_or(without_layers))
    }

    fn find_faulty(&self, probe: &Probe, what: &str) -> Vec<Failure> {
        let all = other_layers(probe);
        let mut untried = all.clone();
        untried.retain(|layer| !self.faulty.contains(layer));
        let failures = try_each(&untried, |layer| try_alone(probe, layer, &all));
        if !failures.is_empty() {
            return failures;
        }
        // Some layers fail only together. Those are the ones whose absence helps.
        try_each(&untried, |layer| {
            without(probe, self.faulty.iter().chain([layer]))
                .run()
                .ok()?;
            Some(format!(
                "{what} beside another layer, though it works alone"
            ))
        })
    }
}
