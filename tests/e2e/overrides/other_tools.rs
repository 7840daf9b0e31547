//! Other tools' variables, CUDA's list and parallel jobs.

use crate::world::*;

const THREE: &[&str] = &["rtx3060@1", "rtx4090@2", "780m@5", "llvmpipe"];
const NODE: &[&str] = &["a100@1", "a100@2", "a100@3", "a100@4", "iris@0", "llvmpipe"];
const FORCE: &str = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1";

type Case = (&'static str, &'static [&'static str], &'static str);

fn check(world: &World, cases: &[Case], places: &[Mesa]) {
    for place in places {
        for (policy, variables, seen) in cases {
            for api in [0, 3] {
                // Above us, Mesa's layer can read a PCI tag only for a Vulkan 1.1 program.
                if *place == Mesa::Above
                    && api == 0
                    && variables.iter().any(|it| it.starts_with("DRI_PRIME"))
                {
                    continue;
                }
                let outcome = world
                    .mesa(*place)
                    .policy(policy)
                    .job(variables, json!({ "api": api }));
                assert_eq!(
                    outcome.devices().join(" "),
                    *seen,
                    "{:?}, Mesa {place:?}, 1.{api}: {policy} {variables:?}",
                    world.stack
                );
            }
        }
    }
}

#[test]
fn a_choice_for_one_launch_holds_wherever_mesas_layer_is() {
    let cases: &[Case] = &[
        (
            "prefer = '3060'",
            &["MESA_VK_DEVICE_SELECT=1002:15bf"],
            "780m@5 rtx4090@2 rtx3060@1",
        ),
        ("", &["MESA_VK_DEVICE_SELECT=1002:15bf!"], "780m@5"),
        (
            "",
            &["MESA_VK_DEVICE_SELECT=10005:0"],
            "llvmpipe rtx4090@2 rtx3060@1 780m@5",
        ),
        (
            "prefer = '3060'",
            &["MESA_VK_DEVICE_SELECT=1234:5678!"],
            "rtx3060@1 rtx4090@2 780m@5",
        ),
        (
            "deny = 'amd'",
            &["MESA_VK_DEVICE_SELECT=1002:15bf!"],
            "rtx4090@2 rtx3060@1",
        ),
        (
            "deny = 'amd'",
            &["MESA_VK_DEVICE_SELECT=1002:15bf", FORCE],
            "rtx4090@2",
        ),
        ("", &[FORCE], "rtx4090@2"),
        ("", &["DRI_PRIME=10de:2520"], "rtx3060@1 rtx4090@2 780m@5"),
        ("", &["DRI_PRIME=pci-0000_05_00_0!"], "780m@5"),
        (
            "",
            &["VK_LOADER_DEVICE_SELECT=0x1002:0x15bf"],
            "780m@5 rtx4090@2 rtx3060@1",
        ),
        (
            "order = 'power'",
            &["__NV_PRIME_RENDER_OFFLOAD=1"],
            "rtx4090@2 rtx3060@1 780m@5",
        ),
        (
            "order = 'power'",
            &["__NV_PRIME_RENDER_OFFLOAD=0"],
            "780m@5 rtx4090@2 rtx3060@1",
        ),
        (
            "",
            &[
                "MESA_VK_DEVICE_SELECT=1234:5678",
                "DRI_PRIME=1002:15bf",
                "__NV_PRIME_RENDER_OFFLOAD=1",
            ],
            "780m@5 rtx4090@2 rtx3060@1",
        ),
        (
            "",
            &[
                "MESA_VK_DEVICE_SELECT=1002:15bf",
                FORCE,
                "VKPICK_PREFER=3060",
            ],
            "rtx3060@1",
        ),
    ];
    for world in worlds(THREE) {
        check(&world, cases, &[Mesa::Above, Mesa::Below, Mesa::Absent]);
    }
}

#[test]
fn our_variables_and_strict_keys_beat_a_choice_for_one_launch() {
    let cases: &[Case] = &[
        (
            "",
            &["MESA_VK_DEVICE_SELECT=1002:15bf", "VKPICK_PREFER=3060"],
            "rtx3060@1 rtx4090@2 780m@5",
        ),
        (
            "",
            &["MESA_VK_DEVICE_SELECT=1002:15bf", FORCE, "VKPICK_LIMIT=2"],
            "780m@5 rtx4090@2",
        ),
        (
            "only = ['3060', 'amd']",
            &["DRI_PRIME=1002:15bf"],
            "rtx3060@1 780m@5",
        ),
        ("", &["DRI_PRIME=1002:15bf", "VKPICK_ONLY=0"], "780m@5"),
    ];
    for world in worlds(THREE) {
        check(&world, cases, &[Mesa::Below, Mesa::Absent]);
    }
}

#[test]
fn soft_keys_leave_the_loaders_filter_its_device() {
    for world in worlds(&["rtx4090@2", "amdvlk6900@1", "radv6900@1", "llvmpipe"]) {
        for (filter, wanted) in [
            ("VK_LOADER_VENDOR_ID_FILTER=0x10005", "llvmpipe"),
            ("VK_LOADER_DRIVER_ID_FILTER=2", "amdvlk6900@1"),
        ] {
            let seen = world.policy("limit = 1\ndeny = 'nvidia'").sees(&[filter]);
            assert!(
                seen.iter().any(|label| label == wanted),
                "{filter}: {seen:?}"
            );
            // Older loaders have no such filter.
            assert_eq!(seen.len(), if world.stack == Stack::New { 1 } else { 3 });
        }
    }
}

#[test]
fn dri_prime_counts_from_the_default_gpu() {
    let by_integrated: &[Case] = &[
        ("", &["DRI_PRIME=0"], "780m@5 rtx4090@2 rtx3060@1"),
        ("", &["DRI_PRIME=1"], "rtx3060@1 rtx4090@2 780m@5"),
        ("", &["DRI_PRIME=2!"], "rtx4090@2"),
        (
            "order = 'power'",
            &["DRI_PRIME=3!"],
            "780m@5 rtx4090@2 rtx3060@1",
        ),
    ];
    let by_address: &[Case] = &[
        ("", &["DRI_PRIME=0!"], "radv6900@1"),
        ("", &["DRI_PRIME=1!"], "rtx3060@2"),
    ];
    let by_boot: &[Case] = &[
        ("", &["DRI_PRIME=0"], "rtx4090@2 780m@5"),
        ("", &["DRI_PRIME=1"], "780m@5 rtx4090@2"),
    ];
    for mut world in worlds(THREE).filter(|_| has_namespaces()) {
        check(
            world.replace("/sys"),
            by_integrated,
            &[Mesa::Below, Mesa::Absent],
        );
        check(
            world.gpus(&["rtx3060@2", "amdvlk6900@1", "radv6900@1"]),
            by_address,
            &[Mesa::Above, Mesa::Below, Mesa::Absent],
        );
        world
            .gpus(&["rtx4090@2", "780m@5"])
            .write("root/sys/bus/pci/devices/0000:02:00.0/boot_vga", "1\n");
        check(&world, by_boot, &[Mesa::Below, Mesa::Absent]);
        // Mesa 22 takes 0 for a tag that fits every device, and above us it has the last word.
        check(&world, &by_boot[1..], &[Mesa::Above]);
    }
}

#[test]
fn follow_cuda_reads_the_list_by_cudas_rules() {
    const ON: &str = "follow_cuda = true";
    let cases: &[Case] = &[
        (ON, &["CUDA_VISIBLE_DEVICES=2,1"], "a100@3 a100@2"),
        (
            ON,
            &["CUDA_VISIBLE_DEVICES=GPU-a4a4, GPU-a1"],
            "a100@4 a100@1",
        ),
        (ON, &["CUDA_VISIBLE_DEVICES=0,2,-1,1"], "a100@1 a100@3"),
        (ON, &["CUDA_VISIBLE_DEVICES=3,4,0"], "a100@4"),
        (ON, &["CUDA_VISIBLE_DEVICES=1,GPU-a,0"], "a100@2"),
        (ON, &["CUDA_VISIBLE_DEVICES=0,1,0"], ""),
        (ON, &["CUDA_VISIBLE_DEVICES=gpu-a2"], ""),
        (ON, &["CUDA_VISIBLE_DEVICES=1abc,2"], "a100@2 a100@3"),
        (ON, &["CUDA_VISIBLE_DEVICES=GPU-a2,0"], "a100@2"),
        (ON, &["CUDA_VISIBLE_DEVICES=MIG-a3a3"], "a100@3"),
        (ON, &["CUDA_VISIBLE_DEVICES="], ""),
        (
            ON,
            &["CUDA_VISIBLE_DEVICES=1,2", "VKPICK_DENY=01:00.0,03:00.0"],
            "a100@2",
        ),
        (
            ON,
            &["NVIDIA_VISIBLE_DEVICES=1"],
            "a100@1 a100@2 a100@3 a100@4 iris@0",
        ),
        (
            "",
            &["CUDA_VISIBLE_DEVICES=1"],
            "a100@1 a100@2 a100@3 a100@4 iris@0",
        ),
    ];
    for world in worlds(NODE) {
        check(&world, cases, &[Mesa::Above, Mesa::Below, Mesa::Absent]);
        check(
            world.gpus(&["a100@1", "a100@1", "a100@2"]),
            &[(ON, &["CUDA_VISIBLE_DEVICES=1"], "a100@2")],
            &[Mesa::Below],
        );
        check(
            world.gpus(&["rx7900@1"]),
            &[(ON, &["CUDA_VISIBLE_DEVICES="], "rx7900@1")],
            &[Mesa::Below],
        );

        world
            .gpus(THREE)
            .job(&["CUDA_VISIBLE_DEVICES=0"], json!({}))
            .said_once(&["CUDA_DEVICE_ORDER=PCI_BUS_ID"]);
        assert_eq!(
            world
                .job(
                    &["CUDA_VISIBLE_DEVICES=0", "CUDA_DEVICE_ORDER=PCI_BUS_ID"],
                    json!({})
                )
                .stderr,
            ""
        );
        assert_eq!(
            world
                .job(&["CUDA_VISIBLE_DEVICES=GPU-a1"], json!({}))
                .stderr,
            ""
        );
    }
}

#[test]
fn spread_rotates_the_best_devices_by_rank() {
    const ON: &str = "spread = true";
    let cases: &[Case] = &[
        (ON, &["LOCAL_RANK=1"], "a100@2 a100@3 a100@4 a100@1 iris@0"),
        (
            ON,
            &["SLURM_LOCALID=6"],
            "a100@3 a100@4 a100@1 a100@2 iris@0",
        ),
        (ON, &["MPI_LOCALRANKID=3", "VKPICK_LIMIT=1"], "a100@4"),
        (
            ON,
            &[
                "SLURM_LOCALID=0",
                "OMPI_COMM_WORLD_LOCAL_RANK=2",
                "VKPICK_LIMIT=1",
            ],
            "a100@3",
        ),
        (
            ON,
            &[
                "LOCAL_RANK=1",
                "VKPICK_FOLLOW_CUDA=1",
                "CUDA_VISIBLE_DEVICES=3,0",
            ],
            "a100@1 a100@4",
        ),
        (
            ON,
            &["SLURM_LOCALID=0", "PALS_LOCAL_RANKID=1", "VKPICK_LIMIT=1"],
            "a100@2",
        ),
        (
            ON,
            &["SLURM_LOCALID=0", "FLUX_TASK_LOCAL_ID=2", "VKPICK_LIMIT=1"],
            "a100@3",
        ),
        (
            ON,
            &[
                "SLURM_LOCALID=0",
                "MV2_COMM_WORLD_LOCAL_RANK=3",
                "VKPICK_LIMIT=1",
            ],
            "a100@4",
        ),
        (
            ON,
            &[
                "SLURM_LOCALID=0",
                "MVP_COMM_WORLD_LOCAL_RANK=1",
                "VKPICK_LIMIT=1",
            ],
            "a100@2",
        ),
        ("limit = 1", &["LOCAL_RANK=1"], "a100@1"),
    ];
    for world in worlds(NODE) {
        check(&world, cases, &[Mesa::Above, Mesa::Below, Mesa::Absent]);
    }
}

#[test]
fn mpirun_puts_two_ranks_on_each_gpu() {
    for world in worlds(NODE).filter(|_| has("/usr/bin/mpirun")) {
        let variables = [
            "OMPI_ALLOW_RUN_AS_ROOT=1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
            "OMPI_MCA_oob_tcp_if_include=lo",
        ];
        let outcome = world
            .policy("spread = true\nlimit = 1")
            .run(
                &variables,
                "mpirun",
                &["--oversubscribe", "-n", "8", headless().to_str().unwrap()],
            )
            .ok();
        let mut lists: Vec<String> = outcome
            .reports()
            .iter()
            .map(|report| strings(&report["devices"]).join(" "))
            .collect();
        lists.sort();
        assert_eq!(
            lists,
            [1, 1, 2, 2, 3, 3, 4, 4].map(|bus| format!("a100@{bus}"))
        );
    }
}

#[test]
fn an_unrelated_note_does_not_hide_that_prefer_has_no_effect() {
    for world in worlds(LAPTOP) {
        let outcome = world.launch(&[], &["--only", "0,9", "--prefer", "radv"], json!({}));
        outcome.said(&["no such position"]);
        outcome.said(&["prefer", "has no effect"]);
        let outcome = world.launch(&[], &["--prefer", "9"], json!({}));
        outcome.said_once(&["no such position"]);
    }
}

#[test]
fn a_strict_key_holds_beside_an_id_filter_and_list_names_both() {
    for world in worlds(LAPTOP) {
        for (policy, filter) in [
            ("deny = 'nvidia'", "VK_LOADER_VENDOR_ID_FILTER=0x10de"),
            ("only = 'intel'", "VK_LOADER_DRIVER_ID_FILTER=4"),
        ] {
            let outcome = world.policy(policy).job(&[filter], json!({ "api": 3 }));
            if world.stack == Stack::New {
                assert_eq!(outcome.devices(), [""; 0]);
                let listed = world.vkpick_with(&[filter], &["list"]);
                let (name, _) = filter.split_once('=').unwrap();
                listed.printed(&["Every device is hidden", "policy.toml:1", name]);
            } else {
                // This loader has no such filters.
                assert_eq!(
                    (outcome.devices(), &*outcome.stderr),
                    (vec!["iris@0".into()], "")
                );
            }
        }
    }
}

#[test]
fn list_shows_mesas_cut_for_a_program_that_passes_through() {
    for world in worlds(DESKTOP) {
        let forced = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1";
        for (variables, count) in [
            ([forced, NO_VARIABLE], 1),
            ([forced, "NODEVICE_SELECT=1"], 4),
        ] {
            assert_eq!(
                world
                    .run(&variables, world.headless_named("gamescope"), &[])
                    .devices()
                    .len(),
                count
            );
            let listed = world.run(
                &variables,
                VKPICK,
                &["list", "--json", "--exe", "gamescope"],
            );
            assert_eq!(listed.stdout.matches("\"visible\": true").count(), count);
        }
    }
}
