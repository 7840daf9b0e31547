#!/usr/bin/env bash
# The guide's Slurm policy under a real Slurm, on one node whose four GPUs are simulated.
# BUILT names a folder that already holds vkpick, examples/headless and examples/libsim_driver.so.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

# Debian starts and enables a daemon as it installs it. One that was there before is not ours to stop.
need_daemons() {
    local daemon new=()
    for daemon; do
        [ -e "/etc/init.d/$daemon" ] || new+=("$daemon")
    done
    need_packages "$@"
    for daemon in "${new[@]}"; do
        as_root invoke-rc.d --quiet "$daemon" stop
        as_root update-rc.d "$daemon" disable
    done
}

# The node has its own /dev, /etc and /sys/class, and no network but loopback. Its processes all end with this script.
start_node() {
    need_packages build-essential libvulkan1 bubblewrap iproute2 jq
    need_daemons munge slurmctld slurmd
    [ -n "${BUILT:-}" ] || cargo build --locked --release --bins --examples
    scratch=$(mktemp -d)
    trap 'as_root rm -rf "$scratch"' EXIT
    as_root env -i PATH=/usr/sbin:/usr/bin HOME="$scratch" BUILT="$(realpath "${BUILT:-$CARGO_TARGET_DIR/release}")" \
        bwrap --dev-bind / / --dev /dev --proc /proc --tmpfs /sys/class --cap-add ALL --die-with-parent \
        --unshare-pid --unshare-net --unshare-uts --hostname node scripts/checks/slurm.sh --on-node "$scratch"
}

# wait_for COMMAND...
wait_for() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        if [ $SECONDS -gt $deadline ]; then
            tail -n 20 "$scratch"/*.log >&2
            echo "FAILED: gave up waiting for: $*" >&2
            exit 1
        fi
        sleep 0.2
    done
}

is_idle() { [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; }

prepare_node() {
    local minor
    # Slurm wants devices, so each is another /dev/null.
    mkdir /dev/dri
    for minor in {128..132}; do
        mknod "/dev/dri/renderD$minor" c 1 3
    done
    # Slurm resolves with AI_ADDRCONFIG, which finds nothing while 127.0.0.1 is the only address.
    ip address add 127.0.0.2/8 dev lo
    mungekey --create --keyfile "$scratch/munge.key"
    munged --foreground --force --origin 127.0.0.1 --key-file "$scratch/munge.key" --socket "$scratch/munge" \
        --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2>"$scratch/munged.log" &
    wait_for test -S "$scratch/munge"

    export SLURM_CONF=$scratch/slurm.conf VK_DRIVER_FILES=$scratch/sim.json
    cat >"$SLURM_CONF" <<CONF
ClusterName=vkpick
SlurmctldHost=node(127.0.0.1)
AuthInfo=socket=$scratch/munge
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:4
PartitionName=all Nodes=node Default=YES
CONF

    # The guide's own text, in an /etc/vkpick that only this node sees.
    mkdir -p "$scratch/etc/vkpick"
    awk '/^## / { is_ours = /Slurm/ } /^```$/ { is_policy = 0 } is_policy; /^```toml/ { is_policy = is_ours }' \
        docs/machine-learning.md | tee "$scratch/etc/vkpick/policy.toml"
    mount -t overlay -o "lowerdir=$scratch/etc:/etc" overlay /etc

    # A task waits for all the others, so that the jobs are known to hold their GPUs at one time.
    cat >"$scratch/task" <<'TASK'
#!/usr/bin/env bash
touch "$HOME/arrived/$SLURM_JOB_ID.$SLURM_PROCID"
until [ "$(ls "$HOME/arrived" | wc -l)" = "$1" ]; do sleep 0.1; done
seen=$("${@:2}" "$BUILT/examples/headless" | sed -n 's/^REPORT //p' | jq -r '.devices | join("+")')
echo "$SLURM_JOB_ID $SLURM_LOCALID ${SLURM_STEP_GPUS:?} ${seen:-nothing}"
TASK
    chmod +x "$scratch/task"
}

# simulate_gpus MODEL BUS...: in the order of the vendor's runtime, and of their render nodes. Vulkan lists them
# backwards, after two devices that are no GRES.
simulate_gpus() {
    local bus devices=
    gres=()
    for bus in "${@:2}"; do
        gres+=("$1@$bus")
        devices="{ model = '$1', bus = $bus, card = ${#gres[@]} }, $devices"
    done
    echo "device = [{ model = 'iris', bus = 0, card = 0 }, { model = 'llvmpipe' }, $devices]" >"$scratch/fixture.toml"
    simulate_driver "$scratch" "$scratch/fixture.toml" "$BUILT/examples/libsim_driver.so"
}

# simulate_topology BUS...: the kernel's list for ROCm, which starts with the CPU.
simulate_topology() {
    local nodes=/sys/class/kfd/kfd/topology/nodes number=0 bus
    mkdir -p $nodes/0
    echo 0 >$nodes/0/gpu_id
    printf '%s %s\n' cpu_cores_count 8 simd_count 0 location_id 0 domain 0 drm_render_minor 0 >$nodes/0/properties
    for bus; do
        number=$((number + 1))
        mkdir $nodes/$number
        echo $((1000 + bus)) >$nodes/$number/gpu_id
        printf '%s %s\n' cpu_cores_count 0 simd_count 192 vendor_id 4098 location_id $((bus * 256)) domain 0 \
            drm_render_minor $((128 + number)) unique_id $((5000 + bus)) >$nodes/$number/properties
    done
}

# start_slurm FLAGS
start_slurm() {
    say "${gres[*]}, ${1:-no Flags}"
    if [ ${#daemons[@]} -gt 0 ]; then
        kill "${daemons[@]}"
        wait "${daemons[@]}" || true
    fi
    echo "Name=gpu File=/dev/dri/renderD[129-132] $1" >"$scratch/gres.conf"
    rm -rf "$scratch"/{state,spool}
    mkdir "$scratch"/{state,spool}
    slurmctld -D >"$scratch/slurmctld.log" 2>&1 &
    daemons=($!)
    slurmd -D >"$scratch/slurmd.log" 2>&1 &
    daemons+=($!)
    wait_for is_idle
}

# run_jobs JOBS RANKS SRUN-OPTION LAUNCHER...: for each task, a line of its job, rank, GRES and visible devices.
run_jobs() {
    local job running=()
    rm -rf "$scratch/arrived"
    mkdir "$scratch/arrived"
    for ((job = 0; job < $1; job++)); do
        timeout 120 srun --quiet --ntasks "$2" "$3" "$scratch/task" $(($1 * $2)) "${@:4}" </dev/null &
        running+=($!)
    done
    wait "${running[@]}"
}

# expect CASE WANTED GOT
expect() {
    printf '%-44s %s\n' "$1" "$3"
    [ "$2" != "$3" ] || return 0
    echo "FAILED: wanted $2" >&2
    failures=$((failures + 1))
}

# expect_own_gpus JOBS RANKS SRUN-OPTION: each task sees one GPU, which Slurm gave to its job, and no other task does.
expect_own_gpus() {
    local given seen index own=() all=()
    while read -r _ _ given seen; do
        all+=("$seen")
        for index in ${given//,/ }; do
            [ "$seen" != "${gres[index]}" ] || own+=("$seen")
        done
    done < <(run_jobs "$@" "$BUILT/vkpick" run --check -- | sort -n -k1,1 -k2,2)
    expect "jobs: $1, ranks: $2, $3" "$(($1 * $2)) of their own: ${all[*]}" \
        "$(printf '%s\n' "${own[@]}" | sort -u | grep -c .) of their own: ${all[*]}"
}

# without_the_sites_policy COMMAND...
without_the_sites_policy() {
    mount -t tmpfs none /etc/vkpick
    "$@"
    umount /etc/vkpick
}

# check FLAGS VARIABLES
check() {
    start_slurm "$1"
    expect 'Slurm sets' "$2" "$(srun --quiet --gres=gpu:1 env | grep -oE '^(\w+_VISIBLE_DEVICES|ZE_AFFINITY_MASK)' | sort | xargs)"
    expect 'without vkpick, two jobs see' 'one list' \
        "$(run_jobs 2 1 --gres=gpu:1 env | cut -d' ' -f4 | uniq -c | awk '$1 == 2 && /@/ { print "one list" }')"
    expect_own_gpus 2 1 --gres=gpu:1
    expect_own_gpus 1 4 --gres=gpu:4
    expect_own_gpus 2 2 --gres=gpu:2
    expect_own_gpus 2 2 --gpus-per-task=1
    echo 'With no policy:'
    without_the_sites_policy expect_own_gpus 2 1 --gres=gpu:1
}

# ROCm's first GPU is the job's, but Vulkan lacks it. The program must not take another job's instead.
check_refusal() {
    local status=0
    start_slurm Flags=amd_gpu_env
    sed -i "s/{ model = 'rx7900', bus = 3,[^}]*},//" "$scratch/libsim.so.toml"
    srun --quiet --gres=gpu:1 "$BUILT/vkpick" run --check -- touch "$scratch/started" 2>"$scratch/errors" || status=$?
    cat "$scratch/errors"
    expect 'if Vulkan lacks its GPU, a job is' refused \
        "$([ $status != 0 ] && [ ! -e "$scratch/started" ] && grep -q '^error:' "$scratch/errors" && echo refused)"
}

if [ "${1:-}" != --on-node ]; then
    start_node
    exit
fi

scratch=$2 failures=0 daemons=()
prepare_node
slurmd -V
every_variable='CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK'

simulate_gpus a100 1 2 3 4
check Flags=nvidia_gpu_env CUDA_VISIBLE_DEVICES
check '' "$every_variable"

simulate_gpus rx7900 3 1 4 2
simulate_topology 3 1 4 2
check Flags=amd_gpu_env ROCR_VISIBLE_DEVICES
check '' "$every_variable"
check_refusal
[ $failures = 0 ]
