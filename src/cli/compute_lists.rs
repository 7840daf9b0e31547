//! Tells the compute runtimes' lists that a scheduler has set from those that a switch has.
//!
//! A list that a scheduler set must never be widened, but one that `vkpick env` set may be replaced.
//! So beside `CUDA_VISIBLE_DEVICES=GPU-b`, a switch in a job that was given `0,1` sets
//! `VKPICK_SET_CUDA_VISIBLE_DEVICES=GPU-b:0,1`. The part from the colon on is missing if the list was unset.

use vkpick::core::env_vars::{
    CUDA_VARIABLE, HIP_VARIABLE, LEVEL_ZERO_VARIABLE, ROCM_ORDINAL, ROCR_VARIABLE, VKPICK_IN_JOB,
};
use vkpick::core::policy::external::scheduler::has_jobs_lists;
use vkpick::system::platform::Environment;
use vkpick::system::settings;

const LISTS: [&str; 5] = [
    CUDA_VARIABLE,
    HIP_VARIABLE,
    ROCR_VARIABLE,
    ROCM_ORDINAL,
    LEVEL_ZERO_VARIABLE,
];

fn marker_of(list: &str) -> String {
    format!("VKPICK_SET_{list}")
}

/// With the lists as they were before any switch. One that someone has changed since then stays.
pub fn restored(environment: &Environment) -> Environment {
    let mut restored = environment.clone();
    for list in LISTS {
        let Some(marker) = environment.get(&marker_of(list)) else {
            continue;
        };
        restored.unset(&marker_of(list));
        let (ours, original) = match marker.split_once(':') {
            Some((ours, original)) => (ours, Some(original)),
            None => (&*marker, None),
        };
        // A switch may unset a list, but never empties one.
        if environment.get(list).as_deref() != Some(ours).filter(|ours| !ours.is_empty()) {
            continue;
        }
        match original {
            Some(original) => restored.set(list, original),
            None => restored.unset(list),
        }
    }
    restored
}

/// Notes in `after` each list that differs from what it was `before`.
pub fn mark_changes(before: &Environment, after: &mut Environment) {
    for list in LISTS {
        let (original, ours) = (before.get(list), after.get(list));
        if original != ours {
            let original = original
                .map(|value| format!(":{value}"))
                .unwrap_or_default();
            after.set(&marker_of(list), ours.unwrap_or_default() + &original);
        }
    }
}

/// Those of Slurm, PBS, LSF, Flux, OAR, Grid Engine and HTCondor. The last two have no ID of a safe name.
const JOB_IDS: [&str; 8] = [
    "SLURM_JOB_ID",
    "SLURM_JOBID",
    "PBS_JOBID",
    "LSB_JOBID",
    "FLUX_JOB_ID",
    "OAR_JOB_ID",
    "SGE_JOB_SPOOL_DIR",
    "_CONDOR_JOB_AD",
];

/// Has programs follow the lists, if a scheduler has set them.
pub fn following_a_job(environment: &Environment) -> Environment {
    let mut environment = environment.clone();
    let is_in_a_job = JOB_IDS.iter().any(|id| environment.non_empty(id).is_some());
    if is_in_a_job && has_jobs_lists(&settings::variables(&restored(&environment))) {
        environment.set(VKPICK_IN_JOB, "1");
    }
    environment
}
