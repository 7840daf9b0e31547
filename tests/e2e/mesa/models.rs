//! The simulated GPUs that other tests use, beside the real drivers that they stand for.

use super::machine::*;
use crate::world::requests::SMALL_TYPES;
use crate::world::*;

fn first_device(listing: Outcome) -> Value {
    let mut listing: Value = serde_json::from_str(&listing.ok().stdout).unwrap();
    listing["devices"][0].take()
}

#[test]
fn each_model_is_listed_as_its_real_driver_is() {
    for machine in machines() {
        let world = World::with(Stack::New, &[machine.driver.model]);
        for api in APIS {
            let list = [VKPICK, "list", "--json", "--api", &format!("1.{api}")];
            let real = first_device(machine.run(&[], &list));
            let simulated = first_device(world.vkpick(&list[1..]));
            for field in ["driver", "vendor_id", "type", "software", "pci", "enables"] {
                assert_eq!(simulated[field], real[field], "{field} in 1.{api}");
            }
        }
    }
}

/// The test above sees the real drivers only through vkpick.
#[test]
fn what_is_listed_is_what_vulkaninfo_says() {
    for machine in machines() {
        let facts = machine.facts();
        let listed = first_device(machine.run(&[], &[VKPICK, "list", "--json"]));
        for (field, fact) in [("vendor_id", "vendorID"), ("device_id", "deviceID")] {
            assert_eq!(
                format!("{:#06x}", listed[field].as_u64().unwrap()),
                facts.get(fact)
            );
        }
        let kind = listed["type"].as_str().unwrap().to_uppercase();
        assert_eq!(
            format!("PHYSICAL_DEVICE_TYPE_{kind}_GPU"),
            facts.get("deviceType")
        );
        assert_eq!(
            listed["api"].as_str(),
            facts.get("apiVersion").split(' ').next()
        );
        assert_eq!(
            listed["pci"].is_string(),
            facts.lists("VK_EXT_pci_bus_info")
        );
        let enabled = strings(&listed["enables"]);
        for feature in SMALL_TYPES {
            let is_enabled = enabled.iter().any(|name| name == feature);
            assert_eq!(is_enabled, facts.get(feature) == "true", "{feature}");
        }
    }
}
