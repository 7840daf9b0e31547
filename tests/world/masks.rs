//! What a device offers to a program, and what a mask or a cap takes from that.

use super::*;

pub const FEATURES2: &str = "1000059000";
pub const CARD: &str = "rx7900@1, has = ['VK_KHR_swapchain', 'VK_KHR_present_id', 'VK_KHR_present_wait', \
    'VK_NV_low_latency2', 'VK_NV_newer_than_us', 'VK_NVX_binary_import', 'VK_KHR_shader_bfloat16', 'shaderBFloat16Type', \
    'VK_KHR_cooperative_matrix', 'VK_NV_cooperative_matrix2']";

/// Asks for each struct whether or not its extension is listed, as a careless program would.
pub fn offers_job() -> Value {
    let structs = [
        (49, 12),
        (51, 47),
        (1_000_083_000, 4),
        (1_000_082_000, 2),
        (1_000_141_000, 3),
    ];
    let offers = structs.map(|(stype, words)| json!([stype, words, [[]]]));
    json!({ "api": 3, "instance_extensions": ["VK_KHR_get_physical_device_properties2"], "offers": offers })
}

pub fn offer(world: &World, variables: &[&str], device: usize) -> Value {
    let offer = world.job(variables, offers_job()).report()["offers"][device].clone();
    assert_eq!(
        (&offer["core"], &offer["core"][FEATURES2]),
        (&offer["alias"], &offer["base"])
    );
    offer
}

/// The extensions that a device no longer lists.
pub fn lost(world: &World, variables: &[&str], device: usize) -> String {
    let left = strings(&offer(world, variables, device)["extensions"]);
    let mut all = strings(&offer(world, &["VKPICK_PASSTHROUGH=1"], device)["extensions"]);
    all.retain(|name| !left.contains(name));
    all.join(" ")
}

pub const MIB: u64 = 1 << 20;

pub const GIB: u64 = 1 << 30;

pub const INTEGRATED: u64 = 1;

pub const DISCRETE: u64 = 2;

pub const PROPERTIES2: &str = "VK_KHR_get_physical_device_properties2";

/// What one device says of itself, once for each form of the queries.
pub struct Told(pub Vec<Value>);

pub fn figures_job() -> Value {
    json!({ "api": 3, "instance_extensions": [PROPERTIES2], "figures": true })
}

impl Told {
    /// By the device at this place, in a program that ran a job with `figures`.
    pub fn to(program: &Outcome, place: usize) -> Self {
        let report = program.report();
        Self(
            report["figures"][place]
                .as_object()
                .unwrap()
                .values()
                .cloned()
                .collect(),
        )
    }

    /// The loader routes the forms by what the instance has, so this asks three kinds of program.
    pub fn to_all(world: &World, variables: &[&str]) -> Self {
        let core_only = json!({ "api": 3, "figures": true });
        let alias_only = json!({ "instance_extensions": [PROPERTIES2], "figures": true });
        let mut forms = Vec::new();
        for job in [figures_job(), core_only, alias_only] {
            forms.extend(Self::to(&world.job(variables, job), 0).0);
        }
        assert_eq!(forms.len(), 7);
        Self(forms)
    }

    /// A figure on which all the forms that have it must agree.
    #[track_caller]
    pub fn get(&self, name: &str) -> Value {
        let mut figures: Vec<&Value> = self.0.iter().filter_map(|form| form.get(name)).collect();
        figures.dedup();
        assert_eq!(figures.len(), 1, "{name}: {figures:?}");
        figures[0].clone()
    }

    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<u64> {
        serde_json::from_value(self.get(name)).unwrap()
    }

    #[track_caller]
    pub fn assert_same(&self, other: &Self, names: &[&str]) {
        for name in names {
            assert_eq!(self.get(name), other.get(name), "{name}");
        }
    }
}
