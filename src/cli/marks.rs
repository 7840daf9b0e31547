//! Tells the variables that a switch has set from those of a scheduler or a launcher.
//!
//! A list that a scheduler set must never be widened, but one that `vkpick env` set may be replaced.
//! So beside `CUDA_VISIBLE_DEVICES=GPU-b`, a switch in a job that was given `0,1` sets
//! `VKPICK_SET_CUDA_VISIBLE_DEVICES=GPU-b:0,1`.

use vkpick::core::env_vars::{
    CUDA_VARIABLE, DRI_PRIME, EGL_VENDOR_FILES, GL_SOFTWARE, GLX_VENDOR, HIP_VARIABLE,
    LEVEL_ZERO_VARIABLE, OFFLOAD, ROCM_ORDINAL, ROCR_VARIABLE, VKPICK_IN_JOB,
};
use vkpick::core::policy::Variables;
use vkpick::core::policy::external::scheduler::has_jobs_lists;
use vkpick::system::platform::Environment;
use vkpick::system::settings;

/// Only plain `run` marks these. Beside the keys of any other switch, they count for nothing in Vulkan.
pub const OPENGL: [&str; 5] = [
    DRI_PRIME,
    OFFLOAD,
    GLX_VENDOR,
    GL_SOFTWARE,
    EGL_VENDOR_FILES,
];

pub const COMPUTE: [&str; 5] = [
    CUDA_VARIABLE,
    HIP_VARIABLE,
    ROCR_VARIABLE,
    ROCM_ORDINAL,
    LEVEL_ZERO_VARIABLE,
];

/// With the variables as they were before any switch.
pub fn restored(environment: &Environment) -> Environment {
    let (mut restored, variables) = (environment.clone(), settings::variables(environment));
    for name in COMPUTE.into_iter().chain(OPENGL) {
        if !environment.has(&Variables::marker_of(name)) {
            continue;
        }
        restored.unset(&Variables::marker_of(name));
        match variables.original(name) {
            Some(original) => restored.set(name, original),
            None => restored.unset(name),
        }
    }
    restored
}

/// Notes in `after` each of these that differs from what it was `before`.
pub fn mark_changes(names: &[&str], before: &Environment, after: &mut Environment) {
    for name in names {
        let (original, ours) = (before.get(name), after.get(name));
        if original != ours {
            let original = original
                .map(|value| format!(":{value}"))
                .unwrap_or_default();
            after.set(
                &Variables::marker_of(name),
                ours.unwrap_or_default() + &original,
            );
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
