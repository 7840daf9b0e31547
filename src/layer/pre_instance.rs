//! The hooks for the three queries that need no instance. They run before any driver is loaded, which
//! is the one moment at which `skip_drivers` can act.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use ash::vk;
use parking_lot::Mutex;

use super::guard::guarded;
use crate::device::Record;
use crate::log::Log;
use crate::policy::{Fact, Facts, Key};
use crate::skip::Reach;
use crate::skip::filter;
use crate::skip::inventory::Inventory;
use crate::skip::store::{self, Knowledge};
use crate::{platform, settings};

/// `VkEnumerateInstanceVersionChain` and its two kin, which differ only in the type of `next`.
#[repr(C)]
pub struct Chain<F> {
    header: [u32; 3],
    next: F,
    link: *const Self,
}

/// Made once, so that a program's queries and its instances agree.
struct Skipping {
    log: Log,
    filter: String,
    /// A plug may be pulled at any time, but the drivers will not come back.
    battery: Option<Vec<String>>,
}

static SKIPPING: OnceLock<(Option<Skipping>, platform::Readings)> = OnceLock::new();
/// An inventory that waits for the devices of this program.
static STALE: Mutex<Option<Inventory>> = Mutex::new(None);

fn decide() -> Option<Skipping> {
    if !platform::CAN_SKIP_DRIVERS || platform::is_privileged() || settings::is_disabled() {
        return None;
    }
    let sources = Some(settings::load(&[])).filter(|sources| sources.mentions(Key::SkipDrivers))?;
    let facts = Facts::asking(settings::ask_process);
    let (policy, _) = sources.resolve(&facts);
    if !policy.skips_drivers() {
        return None;
    }
    let log = Log::new(&policy);
    let fates = match store::knowledge() {
        Knowledge::Missing => {
            log.warn(format_args!(
                "skip_drivers has no effect until `vkpick list` has inspected the drivers"
            ));
            return None;
        }
        Knowledge::Lacking(why) => Err(format!("{why}; `vkpick list` mends that")),
        Knowledge::Stale(inventory) => {
            *STALE.lock() = Some(inventory);
            Err("a driver or a GPU has changed".to_owned())
        }
        Knowledge::Fresh(inventory) => filter::judge(&sources, &facts, Reach::Process, inventory),
    };
    let filter = filter::filter(
        &fates
            .inspect_err(|doubt| log.info(format_args!("skipping no driver: {doubt}")))
            .ok()?,
    )?;
    log.info(format_args!("skipping the drivers {filter}"));
    let found = |wanted: Fact| {
        facts
            .found()
            .find(|(fact, _)| *fact == wanted)
            .map(|(_, texts)| texts.to_vec())
    };
    // The loader's own variables steer it too, whether or not we read them.
    platform::variables_starting_with("VK_");
    Some(Skipping {
        log,
        filter,
        battery: found(Fact::Battery),
    })
}

/// The facts about this process, with the battery as it was when its drivers were chosen.
pub fn facts() -> Facts {
    let battery = SKIPPING
        .get()
        .into_iter()
        .flat_map(|(skipping, _)| skipping)
        .flat_map(|skipping| &skipping.battery);
    battery.fold(Facts::asking(settings::ask_process), |facts, texts| {
        facts.with(Fact::Battery, texts)
    })
}

/// To be called with all of an instance's devices, which are asked for only if the inventory is stale.
pub fn refresh_inventory(log: &Log, devices: impl FnOnce() -> Vec<Record>) {
    let stale = STALE.lock().take();
    if stale.is_some_and(|stale| store::refresh(stale, devices())) {
        log.info(format_args!("refreshed what is known of the drivers"));
    }
}

/// # Safety
/// `chain` is the one that the loader passed to a hook.
unsafe fn before_query(chain: *const Chain<*const c_void>) {
    guarded(&Log::default(), "choice of drivers", || {
        let (Some(Skipping { log, filter, .. }), readings) =
            SKIPPING.get_or_init(|| platform::record_readings(decide))
        else {
            return;
        };
        // SAFETY: the caller's promise. The last link leads into the loader, which is calling us.
        let given = unsafe {
            let last = std::iter::successors(chain.as_ref(), |chain| chain.link.as_ref()).last();
            platform::give_loader_filter(last.map_or(0, |last| last.next.addr()), filter, readings)
        };
        given.unwrap_or_else(|why| log.warn(format_args!("skipping no driver: {why}")));
    });
}

macro_rules! queries {
    ($($hook:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// The loader's contract, and Vulkan's for the query.
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $hook(
            chain: *const Chain<unsafe extern "system" fn(*const c_void, $($type),*) -> vk::Result>,
            $($argument: $type),*
        ) -> vk::Result {
            // SAFETY: the caller's promise.
            unsafe {
                before_query(chain.cast());
                ((*chain).next)((*chain).link.cast(), $($argument),*)
            }
        }
    )*};
}

// A manifest names each as `vkpick_` and its command.
queries! {
    vkpick_vkEnumerateInstanceVersion(version: *mut u32);
    vkpick_vkEnumerateInstanceLayerProperties(count: *mut u32, out: *mut vk::LayerProperties);
    vkpick_vkEnumerateInstanceExtensionProperties(layer: *const c_char, count: *mut u32, out: *mut vk::ExtensionProperties);
}
