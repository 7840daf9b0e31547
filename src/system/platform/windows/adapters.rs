//! What Windows knows about GPUs and power. Its graphics libraries are loaded from System32 on first
//! use. DXGI is never one of them: a game may ship its own, which calls Vulkan in turn.

use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::os::windows::Library;
use windows_sys::Wdk::Graphics::Direct3D::{
    D3DKMT_ADAPTERADDRESS, D3DKMT_CLOSEADAPTER, D3DKMT_OPENADAPTERFROMLUID,
    D3DKMT_QUERYADAPTERINFO, KMTQAITYPE_ADAPTERADDRESS,
};
use windows_sys::Win32::Devices::Display::{
    DISPLAYCONFIG_MODE_INFO, DISPLAYCONFIG_PATH_INFO, QDC_ONLY_ACTIVE_PATHS,
};
use windows_sys::Win32::Foundation::LUID;
use windows_sys::Win32::System::Power::{GetSystemPowerStatus, SYSTEM_POWER_STATUS};

use super::libraries::{function, system_library};
use crate::core::device::ids::{Node, Pci, RocmGpu};
use crate::core::device::{Device, Screen};
use crate::system::platform::environment::variable;

type Call<T> = unsafe extern "system" fn(*mut T) -> i32;
type CountPaths = unsafe extern "system" fn(u32, *mut u32, *mut u32) -> u32;
type QueryPaths = unsafe extern "system" fn(
    u32,
    *mut u32,
    *mut DISPLAYCONFIG_PATH_INFO,
    *mut u32,
    *mut DISPLAYCONFIG_MODE_INFO,
    *mut i32,
) -> u32;

static GDI: LazyLock<Option<Library>> = LazyLock::new(|| system_library("gdi32.dll"));
static USER: LazyLock<Option<Library>> = LazyLock::new(|| system_library("user32.dll"));

fn luid(bytes: [u8; 8]) -> LUID {
    let number = u64::from_le_bytes(bytes);
    LUID {
        LowPart: number as u32,
        HighPart: (number >> 32) as i32,
    }
}

/// For a driver that does not give it. Windows tells no PCI domain.
pub fn pci_address_of(adapter: [u8; 8]) -> Option<Pci> {
    let address = bus_address(luid(adapter))?;
    let pci = Pci {
        domain: 0,
        bus: address.BusNumber,
        device: address.DeviceNumber,
        function: address.FunctionNumber,
    };
    // An adapter that is on no PCI bus gives all ones.
    (pci.bus <= 0xff && pci.device <= 0x1f).then_some(pci)
}

fn bus_address(adapter: LUID) -> Option<D3DKMT_ADAPTERADDRESS> {
    // SAFETY: that is the function's type.
    let open: Call<D3DKMT_OPENADAPTERFROMLUID> =
        unsafe { function(&GDI, "D3DKMTOpenAdapterFromLuid") }?;
    // SAFETY: that is the function's type.
    let query: Call<D3DKMT_QUERYADAPTERINFO> = unsafe { function(&GDI, "D3DKMTQueryAdapterInfo") }?;
    // SAFETY: that is the function's type.
    let close: Call<D3DKMT_CLOSEADAPTER> = unsafe { function(&GDI, "D3DKMTCloseAdapter") }?;

    let mut opened = D3DKMT_OPENADAPTERFROMLUID {
        AdapterLuid: adapter,
        hAdapter: 0,
    };
    // SAFETY: the pointer is to one such struct.
    if unsafe { open(&mut opened) } != 0 {
        return None;
    }
    let mut address = D3DKMT_ADAPTERADDRESS::default();
    let mut question = D3DKMT_QUERYADAPTERINFO {
        hAdapter: opened.hAdapter,
        Type: KMTQAITYPE_ADAPTERADDRESS,
        pPrivateDriverData: (&raw mut address).cast(),
        PrivateDriverDataSize: size_of::<D3DKMT_ADAPTERADDRESS>() as u32,
    };
    // SAFETY: the adapter is open, and the buffer has the size that is given.
    let status = unsafe { query(&mut question) };
    let mut closing = D3DKMT_CLOSEADAPTER {
        hAdapter: opened.hAdapter,
    };
    // SAFETY: the adapter is open, and is not used again.
    unsafe { close(&mut closing) };
    (status == 0).then_some(address)
}

/// The screens that are part of the desktop. Windows is asked only about a device that it can know, by a LUID.
pub struct Screens;

impl Screens {
    pub fn read() -> Self {
        Self
    }

    pub fn drives_display(&self, device: &impl Device) -> Option<bool> {
        let ours = luid(device.identity().luid?);
        let is_ours = |it: LUID| (it.LowPart, it.HighPart) == (ours.LowPart, ours.HighPart);
        let paths = active_display_paths()?;
        Some(paths.iter().any(|path| is_ours(path.targetInfo.adapterId)))
    }

    /// All count alike.
    pub fn screen_of(&self, device: &impl Device) -> Screen {
        match self.drives_display(device) {
            Some(true) => Screen::Monitor,
            _ => Screen::None,
        }
    }

    /// Windows has no such flag.
    pub fn is_boot_device(&self, _: &impl Device) -> bool {
        false
    }
}

/// Each leads from an adapter to a screen that is in use.
fn active_display_paths() -> Option<Vec<DISPLAYCONFIG_PATH_INFO>> {
    // SAFETY: that is the function's type.
    let count: CountPaths = unsafe { function(&USER, "GetDisplayConfigBufferSizes") }?;
    // SAFETY: that is the function's type.
    let query: QueryPaths = unsafe { function(&USER, "QueryDisplayConfig") }?;

    let (mut path_count, mut mode_count) = (0, 0);
    // SAFETY: each pointer is to one number.
    if unsafe { count(QDC_ONLY_ACTIVE_PATHS, &mut path_count, &mut mode_count) } != 0 {
        return None;
    }
    let mut paths = vec![DISPLAYCONFIG_PATH_INFO::default(); path_count as usize];
    let mut modes = vec![DISPLAYCONFIG_MODE_INFO::default(); mode_count as usize];
    // SAFETY: each array has the length that is given.
    let status = unsafe {
        query(
            QDC_ONLY_ACTIVE_PATHS,
            &mut path_count,
            paths.as_mut_ptr(),
            &mut mode_count,
            modes.as_mut_ptr(),
            null_mut(),
        )
    };
    if status != 0 {
        return None;
    }
    paths.truncate(path_count as usize);
    Some(paths)
}

pub fn is_on_battery() -> Option<bool> {
    const NO_BATTERY: u8 = 128;
    let mut power = SYSTEM_POWER_STATUS::default();
    // SAFETY: the pointer is to one such struct.
    if unsafe { GetSystemPowerStatus(&mut power) } == 0 {
        return None;
    }
    match power.ACLineStatus {
        0 => Some(power.BatteryFlag != NO_BATTERY),
        1 => Some(false),
        _ => None,
    }
}

pub fn host_name() -> String {
    let name = variable("COMPUTERNAME").unwrap_or_default();
    name.to_string_lossy().replace(std::path::is_separator, "_")
}

// These two are Linux's notions.

pub fn find_node(_: &str) -> Option<Node> {
    None
}

pub fn rocm_gpus() -> Option<Vec<RocmGpu>> {
    None
}
