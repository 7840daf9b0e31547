//! Which process of a parallel job this is, on its machine.

use crate::core::policy::variables::Variables;

/// The innermost launcher first: under `mpirun` in a Slurm job, every rank inherits one `SLURM_LOCALID`.
const RANK_VARIABLES: [&str; 9] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

pub(super) fn local_rank(variables: &Variables) -> Option<usize> {
    RANK_VARIABLES
        .iter()
        .find_map(|name| variables.get(name)?.trim().parse().ok())
}
