//! Settles which source has the say on each key, for one program.
//!
//! Every source has been parsed into assignments, each with a `Rank`. Those that apply to the program
//! pass the `gate`, where locks and passthrough turn some away. `Policy::fold` sorts the rest by rank,
//! and the last for each key wins.
//!
//! Say a file has `limit = 2` at its top level and `limit = 1` in a section for the program, which is
//! started with `VKPICK_LIMIT=3`. The assignments to `limit` are 0 (`Default`), 2 (`File`),
//! 1 (`Section`) and 3 (`Variable`), so 3 wins, and has beaten the others. Had the site locked
//! `limit`, the gate would have refused all of the user's three, and 0 would win.

pub mod gate;
pub mod policy;

use super::assignment::{Assignment, Entry, Rank};
use super::external::External;
use super::facts::{Facts, Focus};
use super::keys::{Key, Setting};
use super::own_choice::{own_variable, uses_another_api};
use super::section::{Matches, Section};
use super::sources::Sources;
use super::syntax::error::PolicyError;
use gate::{Admission, Admitted};
use policy::Policy;

impl Sources {
    /// The policy for one program, and every error in the sources, whichever program it is about.
    pub fn resolve(&self, facts: &Facts) -> (Policy, Vec<PolicyError>) {
        let applies = |section: &&Section| section.condition.matches(facts) == Matches::Yes;
        let (applying, others): (Vec<&Section>, Vec<&Section>) =
            self.sections.iter().partition(applies);
        let mut errors = self.errors();
        let policy = self.resolve_with(facts, &applying, &mut errors);
        for entry in others.iter().flat_map(|section| &section.entries) {
            errors.extend_from_slice(entry.errors());
        }
        (policy, errors)
    }

    /// The policy for a program that these sections are for.
    pub fn resolve_with(
        &self,
        facts: &Facts,
        sections: &[&Section],
        errors: &mut Vec<PolicyError>,
    ) -> Policy {
        let has_own_choice = sections.iter().any(|section| {
            section.condition.focus() > Focus::Machine && section.mentions(Key::Prefer)
        });
        // What `vkpick run` has set for a parent must not beat that.
        let mut variables = self.variables.clone();
        if has_own_choice {
            variables = variables.before_any_switch();
        }
        let mut external = External::read(&variables, self.lookups);
        let external_entries = external.entries();
        let admission = self.admit(facts, sections, &external_entries);
        errors.extend(admission.errors);
        let admitted = admission.admitted;

        let is_in_use = |key: Key| {
            admitted
                .iter()
                .any(|other| other.key == key && other.rank != Rank::Default)
        };
        external.read_for_keys(&is_in_use, &variables, self.lookups);

        let mut policy = Policy::fold(admitted.clone(), &external);
        policy.refusals = admission.refusals;
        if policy.passthrough {
            return policy;
        }
        policy.own_variable = own_variable(&self.variables, |it| it.is_for(facts) == Some(true));
        if policy.desktop {
            policy.exception = policy::desktop_exception(&admitted, &external).map(Box::new);
        }
        policy.numbering = Some((self.admit_for_numbering(facts, &external_entries), external));
        policy
    }

    /// Passes all that applies through the gate.
    fn admit(&self, facts: &Facts, sections: &[&Section], external: &[Entry]) -> Admission {
        // A rule for all programs must not hide the GPU that another API has taken.
        let holds = |entry: &&Entry| {
            let setting = entry.assignment().and_then(Assignment::setting);
            !matches!(setting, Some(Setting::Insist(true)))
                || self.locks.on(Key::Insist).is_some()
                || !uses_another_api(facts)
        };
        let top_levels = self.top_levels.iter().filter(holds);
        let mut entries: Vec<&Entry> = self.defaults.iter().chain(top_levels).collect();
        let last_choice = sections.iter().rposition(|section| section.stands_alone);
        for (place, section) in sections.iter().enumerate() {
            if Some(place) == last_choice {
                entries.retain(|entry| !entry.is_private());
            }
            if section.condition.focus() > Focus::Machine {
                entries.extend(&section.entries);
            } else {
                entries.extend(section.entries.iter().filter(holds));
            }
        }
        entries.extend(self.environment.iter().chain(external));
        // Whoever has set `follow_cuda` has said what to follow.
        let mut written = entries[self.defaults.len()..].iter();
        if !written.any(|entry| entry.key() == Some(Key::FollowCuda)) {
            entries.extend(&self.in_a_job);
        }
        gate::admit(&entries, &self.locks)
    }

    /// What plain `vkpick list` would have in the same surroundings.
    fn admit_for_numbering(&self, facts: &Facts, external: &[Entry]) -> Vec<Admitted> {
        let plain = facts.plain();
        let is_for_all = |section: &&Section| {
            !section.is_built_in() && section.condition.matches(&plain) == Matches::Yes
        };
        let general: Vec<&Section> = self.sections.iter().filter(is_for_all).collect();
        let mut admitted = self.admit(&plain, &general, external).admitted;
        admitted.retain(|other| policy::in_numbering(other));
        admitted
    }
}
