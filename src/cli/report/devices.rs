//! One description of a device, whether it was probed or read from a program's record, and its table.

use anstyle::Style;
use vkpick::core::device::ids::{Pci, Uuid};
use vkpick::core::device::names::{DeviceType, driver};
use vkpick::core::device::{Device, DeviceInfo, rounded_gib};
use vkpick::core::record::DeviceRecord;

use crate::output::{Fit, Page, Row, Table, or_dash};

/// A record lacks the facts that the layer did not need.
pub struct DeviceDescription {
    pub name: String,
    device_type: String,
    memory: Option<u64>,
    api: String,
    pub is_software: bool,
    driver: Option<String>,
    driver_version: Option<String>,
    ids: (u32, u32),
    uuid: Option<Uuid>,
    pci: Option<Pci>,
}

impl From<&DeviceInfo> for DeviceDescription {
    fn from(device: &DeviceInfo) -> Self {
        let identity = &device.identity;
        Self {
            name: identity.name.clone(),
            device_type: identity.device_type.word().to_owned(),
            memory: Some(device.memory),
            api: device.api().to_string(),
            is_software: device.is_software(),
            driver: device.driver_id().map(driver::word),
            driver_version: Some(device.driver_version().to_string()),
            ids: (identity.vendor_id, identity.device_id),
            uuid: identity.uuid,
            pci: device.pci(),
        }
    }
}

impl From<&DeviceRecord> for DeviceDescription {
    fn from(device: &DeviceRecord) -> Self {
        Self {
            name: device.name.clone(),
            device_type: device.device_type.clone(),
            memory: device.memory,
            api: format!("{}.{}", device.api.0, device.api.1),
            is_software: device.device_type == DeviceType::Cpu.word(),
            driver: device.driver_id.map(driver::word),
            driver_version: None,
            ids: device.ids,
            uuid: device.uuid,
            pci: device.pci,
        }
    }
}

impl DeviceDescription {
    /// Selectors for it, the most lasting first. Model IDs survive a change of slot or driver, and
    /// NVIDIA's UUIDs survive a change of slot.
    pub fn selectors(&self) -> Vec<String> {
        let mut texts = Vec::new();
        // Its UUID and the rest of its name change with each release.
        if self.is_software {
            if let Some(driver) = &self.driver {
                texts.push(format!("driver={driver}"));
            }
            let first_word = self.name.split(' ').next().unwrap_or_default();
            texts.push(format!("name={first_word}"));
        }
        let (vendor_id, device_id) = self.ids;
        if device_id != 0 {
            texts.push(format!("{vendor_id:04x}:{device_id:04x}"));
        }
        texts.extend(self.uuid.map(|uuid| uuid.to_string()));
        texts.extend(self.pci.map(|address| address.to_string()));
        texts.push(format!("name={}", self.name));
        texts
    }
}

/// A device's row, and the lines below it.
pub struct DeviceRow {
    pub position: Option<usize>,
    pub device: DeviceDescription,
    pub style: Style,
    pub details: Vec<(Style, String)>,
}

impl DeviceRow {
    fn cells(&self) -> Vec<String> {
        let device = &self.device;
        let driver = match &device.driver_version {
            Some(version) => format!("{} {version}", device.driver.as_deref().unwrap_or("?")),
            None => or_dash(device.driver.as_ref()),
        };
        vec![
            or_dash(self.position),
            device.name.clone(),
            device.device_type.clone(),
            or_dash(
                device
                    .memory
                    .map(|bytes| format!("{} GiB", rounded_gib(bytes))),
            ),
            device.api.clone(),
            driver,
            or_dash(device.pci),
        ]
    }
}

/// Whether two of the devices have the same `key`.
fn has_alike<'a, K: PartialEq>(
    rows: &'a [DeviceRow],
    key: impl Fn(&'a DeviceDescription) -> K,
) -> bool {
    let keys: Vec<K> = rows.iter().map(|row| key(&row.device)).collect();
    (1..keys.len()).any(|index| keys[..index].contains(&keys[index]))
}

pub fn write_table(page: &mut Page, rows: Vec<DeviceRow>) {
    // What tells two cards of one name apart stays.
    let unless_needed = |is_needed: bool, order: u8| {
        if is_needed {
            Fit::Stays
        } else {
            Fit::IsDropped(order)
        }
    };
    let columns = vec![
        ("#", Fit::Stays),
        ("DEVICE", Fit::IsCut),
        ("TYPE", Fit::IsDropped(4)),
        ("MEMORY", Fit::IsDropped(2)),
        ("VULKAN", Fit::IsDropped(0)),
        (
            "DRIVER",
            unless_needed(has_alike(&rows, |device| (&device.name, device.pci)), 3),
        ),
        (
            "PCI",
            unless_needed(has_alike(&rows, |device| &device.name), 1),
        ),
    ];
    let to_row = |row: DeviceRow| Row {
        cells: row.cells(),
        style: row.style,
        details: row.details,
    };
    let rows = rows.into_iter().map(to_row).collect();
    Table { columns, rows }.write_to(page);
}
