//! What Windows knows about GPUs and power. Its graphics libraries are loaded from System32 on first
//! use. DXGI is never one of them: a game may ship its own, which calls Vulkan in turn.

use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};
use windows_sys::Wdk::Graphics::Direct3D::{
    D3DKMT_ADAPTERADDRESS, D3DKMT_CLOSEADAPTER, D3DKMT_OPENADAPTERFROMLUID,
    D3DKMT_QUERYADAPTERINFO, KMTQAITYPE_ADAPTERADDRESS,
};
use windows_sys::Win32::Devices::Display::{
    DISPLAYCONFIG_MODE_INFO, DISPLAYCONFIG_PATH_INFO, QDC_ONLY_ACTIVE_PATHS,
};
use windows_sys::Win32::Foundation::LUID;
use windows_sys::Win32::System::Power::{GetSystemPowerStatus, SYSTEM_POWER_STATUS};

use crate::device::Device;
use crate::device::ids::{Node, Pci, RocmGpu};
use crate::platform::environment::variable;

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

fn system_library(name: &str) -> Option<Library> {
    // SAFETY: it is one of Windows' own, which every graphics driver loads as well.
    unsafe { Library::load_with_flags(name, LOAD_LIBRARY_SEARCH_SYSTEM32) }.ok()
}

/// # Safety
/// `F` is the type of that function.
unsafe fn function<F: Copy>(library: &Option<Library>, name: &str) -> Option<F> {
    // SAFETY: the caller's promise; the library is never unloaded.
    unsafe { library.as_ref()?.get::<F>(name) }
        .ok()
        .map(|symbol| *symbol)
}

fn luid(bytes: [u8; 8]) -> LUID {
    let number = u64::from_le_bytes(bytes);
    LUID {
        LowPart: number as u32,
        HighPart: (number >> 32) as i32,
    }
}

/// For a driver that does not give it. Windows tells no PCI domain.
pub fn pci_address_of(adapter: [u8; 8]) -> Option<Pci> {
    let mut opened = D3DKMT_OPENADAPTERFROMLUID {
        AdapterLuid: luid(adapter),
        hAdapter: 0,
    };
    let mut address = D3DKMT_ADAPTERADDRESS::default();
    // SAFETY: each function has that type, the buffer has the size that is given, and the adapter is closed again.
    let status = unsafe {
        let query: Call<D3DKMT_QUERYADAPTERINFO> = function(&GDI, "D3DKMTQueryAdapterInfo")?;
        let close: Call<D3DKMT_CLOSEADAPTER> = function(&GDI, "D3DKMTCloseAdapter")?;
        (function::<Call<_>>(&GDI, "D3DKMTOpenAdapterFromLuid")?(&mut opened) == 0).then_some(())?;
        let status = query(&mut D3DKMT_QUERYADAPTERINFO {
            hAdapter: opened.hAdapter,
            Type: KMTQAITYPE_ADAPTERADDRESS,
            pPrivateDriverData: (&raw mut address).cast(),
            PrivateDriverDataSize: size_of_val(&address) as u32,
        });
        close(&mut D3DKMT_CLOSEADAPTER {
            hAdapter: opened.hAdapter,
        });
        status
    };
    let pci = Pci {
        domain: 0,
        bus: address.BusNumber,
        device: address.DeviceNumber,
        function: address.FunctionNumber,
    };
    // An adapter that is on no PCI bus gives all ones.
    (status == 0 && pci.bus <= 0xff && pci.device <= 0x1f).then_some(pci)
}

pub fn drives_display(device: &impl Device) -> Option<bool> {
    let ours = luid(device.identity().luid?);
    let (mut path_count, mut mode_count) = (0, 0);
    // SAFETY: each function has that type, and each array has the length that is given.
    let paths = unsafe {
        let count: CountPaths = function(&USER, "GetDisplayConfigBufferSizes")?;
        let query: QueryPaths = function(&USER, "QueryDisplayConfig")?;
        (count(QDC_ONLY_ACTIVE_PATHS, &mut path_count, &mut mode_count) == 0).then_some(())?;
        let mut paths = vec![DISPLAYCONFIG_PATH_INFO::default(); path_count as usize];
        let mut modes = vec![DISPLAYCONFIG_MODE_INFO::default(); mode_count as usize];
        let status = query(
            QDC_ONLY_ACTIVE_PATHS,
            &mut path_count,
            paths.as_mut_ptr(),
            &mut mode_count,
            modes.as_mut_ptr(),
            null_mut(),
        );
        (status == 0).then_some(paths)?
    };
    let mut adapters = paths
        .iter()
        .take(path_count as usize)
        .map(|path| path.targetInfo.adapterId);
    Some(adapters.any(|it| (it.LowPart, it.HighPart) == (ours.LowPart, ours.HighPart)))
}

pub fn is_on_battery() -> Option<bool> {
    const NO_BATTERY: u8 = 128;
    let mut power = SYSTEM_POWER_STATUS::default();
    // SAFETY: the pointer is to one such struct.
    (unsafe { GetSystemPowerStatus(&mut power) } != 0).then_some(())?;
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

// These three are Linux's notions.

pub fn find_node(_: &str) -> Option<Node> {
    None
}

pub fn is_boot_device(_: Option<Pci>) -> bool {
    false
}

pub fn rocm_gpus() -> Option<Vec<RocmGpu>> {
    None
}
