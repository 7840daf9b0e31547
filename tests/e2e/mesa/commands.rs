//! What the commands say of the real drivers.

use std::process::Stdio;

use super::machine::*;
use crate::world::running::*;
use crate::world::*;

/// Whether a table of devices has one at this position, with this in its name and this driver.
fn has_row(table: &str, [position, name, driver]: [&str; 3]) -> bool {
    table.lines().any(|row| {
        let mut cells = row.split("  ").map(str::trim);
        cells.next() == Some(position) && row.contains(name) && cells.any(|cell| cell == driver)
    })
}

#[test]
fn list_names_the_driver_and_its_release() {
    for machine in on_both_loaders() {
        let facts = machine.facts();
        let driver = format!("{} {}", machine.driver.word, facts.release());
        let lavapipe = format!("lavapipe {}", facts.release());
        for api in APIS {
            let command = [VKPICK, "list", "--api", &format!("1.{api}")];
            let table = machine.run(&[], &command).ok().stdout;
            assert!(
                has_row(&table, ["0", facts.get("deviceName"), &driver]),
                "{table}"
            );
            assert!(has_row(&table, ["-", "llvmpipe", &lavapipe]), "{table}");
        }
    }
}

#[test]
fn ps_names_the_gpu_and_its_driver() {
    for machine in on_both_loaders() {
        let (world, program) = (&machine.world, headless());
        for api in APIS {
            let job = job_of(json!([{ "instance": { "api": api } }, { "device": 0 }]));
            let mut command = machine.command(&[], &[program.to_str().unwrap(), &job]);
            // Turnip's shim complains of each request that it does not know.
            let held = Held::spawn(command.stderr(Stdio::null()));
            let [gpu, _] = held.row(world);
            assert!(gpu.contains(machine.driver.gpu), "{gpu}");
            let details = held.details(world).stdout;
            assert!(
                has_row(&details, ["0", machine.driver.gpu, machine.driver.word]),
                "1.{api}: {details}"
            );
        }
    }
}

/// Puts the driver's GPU into /sys, as its kernel driver does.
fn plug_in(world: &World, driver: &Driver) {
    match driver.name {
        "radeon" => world
            .pci_device(1, ["030000", "1002", "73bf"])
            .bind(1, "amdgpu"),
        "nouveau" => world
            .pci_device(1, ["030000", "10de", "2520"])
            .bind(1, "nouveau"),
        "freedreno" => world.board_device(
            "3d00000.gpu",
            "qcom,adreno-43050a01\0qcom,adreno\0",
            "adreno",
        ),
        _ => world.board_device("406400000.gpu", "apple,agx-g13g\0", "asahi"),
    }
}

#[test]
fn doctor_knows_each_drivers_manifest_and_library() {
    for mut machine in machines() {
        let driver = machine.driver;
        plug_in(&machine.world, driver);
        machine.world.write("root/dev/dri/renderD128", "");
        // On a system that it does not know, the doctor names the library and not a package.
        machine
            .world
            .replace("/etc")
            .write("root/etc/os-release", "ID=unknown\n");
        // Without its shim, the driver finds no GPU.
        let doctor = || machine.run(&["LD_PRELOAD="], &[VKPICK, "doctor"]);
        let file = format!("{}_icd.json", driver.name);
        doctor().printed(&[&format!("{file} is installed and loads")]);

        let path = format!("{DRIVERS}/{file}");
        let manifest: Value = serde_json::from_str(&machine.world.read(&path)).unwrap();
        let library = manifest["ICD"]["library_path"].as_str().unwrap();
        machine.world.vacate(&path);
        doctor().printed(&[
            "finds no manifest",
            &format!("package that holds {library}"),
        ]);
    }
}
