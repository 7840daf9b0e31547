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

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{ENABLE_LAYERS, INSTANCE_LAYERS};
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

impl Isolation {
    /// Runs a probe without the faulty layers. So if it fails, the cause is a driver.
    pub fn run(&mut self, probe: &Probe) -> Result<Enumeration, ProbeError> {
        // This order spares a second wait for a driver that hangs.
        if self.suspects_a_driver {
            run_without_layers(probe)?;
        }
        let answer = without(probe, &self.faulty).run();
        let layers = other_layers(probe);
        if symptom(&answer).is_none() || layers.is_empty() {
            return answer;
        }
        let without_layers =
            run_without_layers(probe).inspect_err(|_| self.suspects_a_driver = true)?;
        for layer in &layers {
            let others = layers
                .iter()
                .filter(|other| other.switch() != layer.switch());
            if !self.faulty.contains(layer)
                && let Some(what) = symptom(&without(probe, others).run())
            {
                self.unreported.push(layer.diagnostic(what));
                self.faulty.push(layer.clone());
            }
        }
        Ok(without(probe, &self.faulty).run().unwrap_or(without_layers))
    }
}
