//! Reads the manifests of drivers and layers.
//!
//! Other people's packages write these files, and `doctor` must be able to name a broken one. So
//! reading never fails: a field of the wrong type counts as missing, and an unreadable file gives
//! one manifest with no fields.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use vkpick::LAYER_NAME;
use vkpick::core::env_vars::IMPLICIT_LAYER_PATH;
use vkpick::core::loader::LIB_TOKEN;
use vkpick::system::manifests::{DRIVERS, IMPLICIT_LAYERS, ManifestKind, loader_settings};
use vkpick::system::platform::{self, Environment, tooling};

/// One driver or one layer.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The file that it came from.
    #[serde(skip)]
    pub path: PathBuf,
    /// Every field that it has, including those that are not read here.
    #[serde(skip)]
    pub field_names: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    name: String,
    #[serde(deserialize_with = "or_default")]
    pub api_version: String,
    /// As written; see `library`.
    #[serde(deserialize_with = "or_default")]
    pub library_path: Option<String>,
    #[serde(deserialize_with = "or_default")]
    library_arch: Option<String>,
    /// Only programs that ask for such drivers get them.
    #[serde(deserialize_with = "or_default")]
    pub is_portability_driver: bool,
    /// The variable that turns an opt-in layer on, and the value that it must have.
    #[serde(deserialize_with = "or_default")]
    enable_environment: Option<Map<String, Value>>,
    /// The variable that turns an implicit layer off, whatever its value.
    #[serde(deserialize_with = "or_default")]
    disable_environment: Map<String, Value>,
    /// The layers that a meta layer stands for.
    #[serde(deserialize_with = "or_default")]
    pub component_layers: Vec<String>,
    /// The release that wrote one of our own manifests. Release 0.1.0 left this out.
    #[serde(deserialize_with = "or_default")]
    pub vkpick_version: Option<String>,
}

/// Reads a field, or gives its default if it has another type.
fn or_default<'de, D, T>(field: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = Value::deserialize(field)?;
    Ok(serde_json::from_value(value).unwrap_or_default())
}

/// Every manifest of a kind, in the loader's order.
pub fn find(kind: &ManifestKind, environment: &Environment) -> Vec<Manifest> {
    kind.paths(environment)
        .iter()
        .flat_map(|path| Manifest::read_as(kind, path))
        .collect()
}

/// An old loader ignores the variable that replaces its search, so the usual places count too.
fn implicit_layers_named(name: &str, environment: &Environment) -> Vec<Manifest> {
    let mut layers = find(&IMPLICIT_LAYERS, environment);
    if environment.has(IMPLICIT_LAYER_PATH) {
        let mut usual = environment.clone();
        usual.unset(IMPLICIT_LAYER_PATH);
        layers.extend(find(&IMPLICIT_LAYERS, &usual));
    }
    layers.retain(|layer| layer.name == name);
    layers
}

/// Those of our layer, of either bitness.
pub fn ours(environment: &Environment) -> Vec<Manifest> {
    implicit_layers_named(LAYER_NAME, environment)
}

pub fn has_32_bit_driver(environment: &Environment) -> bool {
    let drivers = find(&DRIVERS, environment);
    drivers.iter().any(|driver| driver.serves(32))
}

/// The files with which vkconfig tells the loader which layers to load: override layers, and settings.
pub fn configurations(environment: &Environment) -> Vec<PathBuf> {
    let layers = implicit_layers_named("VK_LAYER_LUNARG_override", environment);
    let overrides = layers.into_iter().map(|layer| layer.path);
    overrides.chain(loader_settings(environment)).collect()
}

/// The texts in every list of this name, anywhere in a JSON file.
pub fn texts_under(key: &str, file: &Path) -> Vec<String> {
    let (mut texts, mut unread) = (Vec::new(), vec![read_json::<Value>(file)]);
    while let Some(value) = unread.pop() {
        texts.extend(Vec::<String>::deserialize(&value[key]).unwrap_or_default());
        match value {
            Value::Object(fields) => unread.extend(fields.into_values()),
            Value::Array(items) => unread.extend(items),
            _ => {}
        }
    }
    texts
}

fn read_json<T: DeserializeOwned + Default>(file: &Path) -> T {
    let bytes = platform::read_small_file(file, 16).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

impl Manifest {
    /// The layers that a file describes.
    pub fn read(path: &Path) -> Vec<Self> {
        Self::read_as(&IMPLICIT_LAYERS, path)
    }

    /// What the loader takes from a file when it looks for this kind.
    pub fn read_as(kind: &ManifestKind, path: &Path) -> Vec<Self> {
        let mut file: Map<String, Value> = read_json(path);
        let content = kind.keys.iter().find_map(|key| file.remove(*key));
        let entries = match content.unwrap_or_default() {
            Value::Array(several) => several,
            one => vec![one],
        };
        entries
            .into_iter()
            .map(|entry| Self::from_entry(path, entry))
            .collect()
    }

    fn from_entry(path: &Path, entry: Value) -> Self {
        let fields = match entry {
            Value::Object(fields) => fields,
            _ => Map::new(),
        };
        Self {
            path: path.to_owned(),
            field_names: fields.keys().cloned().collect(),
            ..Self::deserialize(fields).unwrap_or_default()
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_opt_in(&self) -> bool {
        self.enable_environment.is_some()
    }

    /// The variable that turns an implicit layer off. The loader refuses a layer that has none.
    pub fn off_switch(&self) -> Option<&str> {
        let name = self.disable_environment.keys().next()?;
        let can_be_set = !name.is_empty() && !name.contains(['=', '\0']);
        can_be_set.then_some(name)
    }

    /// A path, or a bare name that the dynamic linker looks for.
    pub fn library(&self) -> Option<PathBuf> {
        let library = self.library_path.as_deref()?;
        if library.contains(std::path::is_separator) {
            Some(self.path.with_file_name(library))
        } else {
            Some(library.into())
        }
    }

    /// Whether it serves 32-bit or 64-bit programs, if its text, its library or its name tells.
    pub fn bitness(&self) -> Option<u32> {
        if let Some(stated) = &self.library_arch
            && let Ok(size) = stated.parse()
        {
            return Some(size);
        }
        if let Some(library) = self.library()
            && library.is_absolute()
            && !library.iter().any(|part| part == LIB_TOKEN)
            && let Some(size) = tooling::bitness(&library)
        {
            return Some(size);
        }
        self.path.to_str()?.ends_with(".i686.json").then_some(32)
    }

    pub fn serves(&self, bitness: u32) -> bool {
        if bitness == usize::BITS {
            return self.is_native();
        }
        match (self.bitness(), &self.library_path) {
            (None, Some(library)) => tooling::build_for_32_bits(library).is_some(),
            (size, _) => size == Some(bitness),
        }
    }

    /// Whether it may be for programs of this command's bitness.
    pub fn is_native(&self) -> bool {
        self.bitness().is_none_or(|size| size == usize::BITS)
    }

    /// As far as the variables in its manifest go.
    pub fn is_switched_on(&self, environment: &Environment) -> bool {
        let mut switches = self.enable_environment.iter().flatten();
        let is_enabled =
            |(name, wanted): (&String, &Value)| environment.get(name).as_deref() == wanted.as_str();
        switches.next().is_none_or(is_enabled)
            && !self.off_switch().is_some_and(|name| environment.has(name))
    }
}
