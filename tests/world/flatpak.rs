//! Flatpak's applications, as far as directories and variables make them.

use super::*;

pub const GLOBAL_OVERRIDES: &str = "home/.local/share/flatpak/overrides/global";

impl World {
    pub fn install_flatpak(&self, app: &str) -> &Self {
        self.write(&format!("system-flatpaks/app/{app}/current"), "")
    }

    /// The variables of an application whose own directories show what the global overrides grant.
    pub fn flatpak_sandbox(&self, app: &str) -> Vec<String> {
        let own = format!("sandboxes/{app}");
        let _ = fs::remove_dir_all(self.path(&format!("{own}/config")));
        let overrides = fs::read_to_string(self.path(GLOBAL_OVERRIDES)).unwrap_or_default();
        for grant in overrides.split(['=', ';']) {
            if let Some(path) = grant.strip_prefix("xdg-config/") {
                let path = path.strip_suffix(":ro").unwrap();
                self.link(
                    self.path(&format!("home/.config/{path}")),
                    &format!("{own}/config/{path}"),
                );
            }
        }
        self.write(&format!("{own}/cache/other"), "");
        let mut variables = vec![format!("FLATPAK_ID={app}"), "container=flatpak".to_owned()];
        for kind in ["config", "data", "cache"] {
            let directory = self.text_path(&format!("{own}/{kind}"));
            variables.push(format!("XDG_{}_HOME={directory}", kind.to_uppercase()));
        }
        variables
    }

    pub fn job_in_flatpak(&self, app: &str, job: Value) -> Outcome {
        let sandbox = self.flatpak_sandbox(app);
        self.job(&Vec::from_iter(sandbox.iter().map(String::as_str)), job)
    }
}
