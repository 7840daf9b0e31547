//! Tells another layer's fault from a driver's.
//!
//! Other layers stay on in a probe, since they shape what our layer receives. So an overlay that
//! crashes would seem to be a fault of every driver. When a probe fails, it is therefore repeated:
//!
//! ```text
//! with every layer         crashes
//! with no layer            works      so the drivers are innocent
//! with Mesa's layer alone  works
//! with the overlay alone   crashes    so it is at fault, and is off in every later probe
//! ```
//!
//! A layer is turned off by the variable in its manifest, which every loader obeys.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, thread};

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{DISABLE_LAYERS, ENABLE_LAYERS, INSTANCE_LAYERS};
use vkpick::system::manifests::IMPLICIT_LAYERS;

use super::{Enumeration, ProbeError, ask, manifests};

/// These add layers that may have no switch of their own.
const LAYER_LISTS: [&str; 2] = [INSTANCE_LAYERS, ENABLE_LAYERS];

/// Makes the child for one probe, as often as it is needed.
type MakeChild<'a> = &'a (dyn Fn() -> Result<Command, ProbeError> + Sync);

#[derive(Clone, PartialEq)]
enum OtherLayer {
    Implicit {
        name: String,
        manifest: PathBuf,
        switch: String,
    },
    /// The layers that one of `LAYER_LISTS` names.
    ListedIn(&'static str),
}

/// A layer that keeps programs from listing the devices.
#[derive(Clone)]
pub struct FaultyLayer {
    layer: OtherLayer,
    /// What happened, as a verb phrase.
    what: String,
}

/// What the probes have shown so far. It is kept because each hang takes long to find.
struct Isolation {
    faults: Vec<FaultyLayer>,
    /// How many of the faults the user has been told of.
    told: usize,
    has_bad_driver: bool,
}

static CASE: Mutex<Isolation> = Mutex::new(Isolation {
    faults: Vec::new(),
    told: 0,
    has_bad_driver: false,
});

impl FaultyLayer {
    pub fn problem(&self) -> String {
        let what = &self.what;
        match &self.layer {
            OtherLayer::Implicit { name, manifest, .. } => {
                format!("the layer {name} of {} {what}", manifest.display())
            }
            OtherLayer::ListedIn(variable) => format!("a layer that {variable} names {what}"),
        }
    }

    pub fn fix(&self) -> String {
        match &self.layer {
            OtherLayer::Implicit { switch, .. } => {
                format!("update or remove that layer, or turn it off with {switch}=1")
            }
            OtherLayer::ListedIn(variable) => format!("unset {variable}"),
        }
    }
}

impl OtherLayer {
    fn turn_off(&self, child: &mut Command) {
        match self {
            Self::Implicit { switch, .. } => child.env(switch, "1"),
            Self::ListedIn(variable) => child.env_remove(variable),
        };
    }

    fn switch(&self) -> &str {
        match self {
            Self::Implicit { switch, .. } => switch,
            Self::ListedIn(variable) => variable,
        }
    }
}

/// Every layer but ours that may be in a program started from here.
fn suspects() -> Vec<OtherLayer> {
    let mut suspects = Vec::new();
    for layer in manifests::find(&IMPLICIT_LAYERS) {
        if layer.name() != LAYER_NAME
            && layer.is_native()
            && let Some(switch) = layer.off_switch()
        {
            suspects.push(OtherLayer::Implicit {
                name: layer.name().to_owned(),
                manifest: layer.path.clone(),
                switch: switch.to_owned(),
            });
        }
    }
    for variable in LAYER_LISTS {
        if env::var_os(variable).is_some() {
            suspects.push(OtherLayer::ListedIn(variable));
        }
    }
    suspects
}

/// What happened, if a layer could have caused it.
fn symptom(answer: &Result<Enumeration, ProbeError>) -> Option<&str> {
    match answer {
        Err(ProbeError::Broken(what) | ProbeError::Died(what)) => Some(what),
        _ => None,
    }
}

fn ask_without<'a>(
    make_child: MakeChild<'_>,
    layers: impl IntoIterator<Item = &'a OtherLayer>,
) -> Result<Enumeration, ProbeError> {
    let mut child = make_child()?;
    for layer in layers {
        layer.turn_off(&mut child);
    }
    ask(child)
}

/// Takes a probe with every other layer off.
pub(super) fn ask_without_layers(make_child: MakeChild<'_>) -> Result<Enumeration, ProbeError> {
    ask_without(make_child, &suspects())
}

fn try_alone(
    make_child: MakeChild<'_>,
    layer: &OtherLayer,
    all: &[OtherLayer],
) -> Option<FaultyLayer> {
    let mut child = make_child().ok()?;
    let mut filter: Vec<String> = env::var(DISABLE_LAYERS).into_iter().collect();
    for other in all {
        if other.switch() != layer.switch() {
            other.turn_off(&mut child);
        } else if let (OtherLayer::Implicit { name, .. }, OtherLayer::Implicit { name: kept, .. }) =
            (other, layer)
            && name != kept
        {
            // The two share a switch, so only the loader's filter can part them.
            filter.push(name.clone());
        }
    }
    if !filter.is_empty() {
        child.env(DISABLE_LAYERS, filter.join(","));
    }
    Some(FaultyLayer {
        layer: layer.clone(),
        what: symptom(&ask(child))?.to_owned(),
    })
}

/// Tries them all at the same time, so that several hangs take no longer than one.
fn try_each(
    layers: &[OtherLayer],
    trial: impl Fn(&OtherLayer) -> Option<FaultyLayer> + Sync,
) -> Vec<FaultyLayer> {
    thread::scope(|scope| {
        let trials: Vec<_> = layers
            .iter()
            .map(|layer| scope.spawn(|| trial(layer)))
            .collect();
        trials
            .into_iter()
            .filter_map(|trial| trial.join().ok()?)
            .collect()
    })
}

impl Isolation {
    fn guilty(&self) -> impl Iterator<Item = &OtherLayer> {
        self.faults.iter().map(|fault| &fault.layer)
    }

    /// For a probe that works with no layer, and did `what` with them.
    fn find_faults(&self, make_child: MakeChild<'_>, what: &str) -> Vec<FaultyLayer> {
        let all = suspects();
        let mut untried = all.clone();
        untried.retain(|layer| !self.guilty().any(|guilty| guilty == layer));
        let faults = try_each(&untried, |layer| try_alone(make_child, layer, &all));
        if !faults.is_empty() {
            return faults;
        }
        // Some layers fail only together. Those are the ones whose absence helps.
        try_each(&untried, |layer| {
            ask_without(make_child, self.guilty().chain([layer])).ok()?;
            Some(FaultyLayer {
                layer: layer.clone(),
                what: format!("{what} beside another layer, though it works alone"),
            })
        })
    }

    fn enumeration(&mut self, make_child: MakeChild<'_>) -> Result<Enumeration, ProbeError> {
        // This order spares a second wait for a driver that hangs.
        if self.has_bad_driver {
            ask_without_layers(make_child)?;
        }
        let answer = ask_without(make_child, self.guilty());
        let Some(what) = symptom(&answer) else {
            return answer;
        };
        if suspects().is_empty() {
            return answer;
        }
        let without_layers = ask_without_layers(make_child);
        if without_layers.is_err() {
            self.has_bad_driver = true;
            return without_layers;
        }
        let faults = self.find_faults(make_child, what);
        if faults.is_empty() {
            return without_layers;
        }
        self.faults.extend(faults);
        ask_without(make_child, self.guilty()).or(without_layers)
    }
}

/// Takes a probe without the layers that are at fault. So if it fails, a driver is to blame.
pub(super) fn ask_despite_layers(make_child: MakeChild<'_>) -> Result<Enumeration, ProbeError> {
    let mut case = CASE.lock().unwrap_or_else(PoisonError::into_inner);
    case.enumeration(make_child)
}

/// The faults that have been found since the last call. The caller tells the user of them.
pub fn new_faults() -> Vec<FaultyLayer> {
    let mut case = CASE.lock().unwrap_or_else(PoisonError::into_inner);
    let faults = case.faults[case.told..].to_vec();
    case.told = case.faults.len();
    faults
}
