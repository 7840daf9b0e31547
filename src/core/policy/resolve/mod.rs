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

mod gate;
pub mod policy;
pub mod refusal;
mod variants;

use super::assignment::{Entry, Rank};
use super::facts::{Fact, Facts};
use super::foreign::Foreign;
use super::keys::Key;
use super::section::{Matches, Section};
use super::sources::Sources;
use super::syntax::fault::Fault;
use gate::{Admission, Admitted};
use policy::Policy;

impl Sources {
    /// The policy for one program, and every fault in the sources, whichever program it is about.
    pub fn resolve(&self, facts: &Facts) -> (Policy, Vec<Fault>) {
        let applies = |section: &&Section| section.condition.matches(facts) == Matches::Yes;
        let (applying, others): (Vec<&Section>, Vec<&Section>) =
            self.sections.iter().partition(applies);
        let mut faults = self.faults();
        let policy = self.resolve_with(facts, &applying, &mut faults);
        for entry in others.iter().flat_map(|section| &section.entries) {
            faults.extend_from_slice(entry.faults());
        }
        (policy, faults)
    }

    /// The policy for a program that these sections are for.
    pub fn resolve_with(
        &self,
        facts: &Facts,
        sections: &[&Section],
        faults: &mut Vec<Fault>,
    ) -> Policy {
        let mut foreign = Foreign::read(&self.variables);
        let foreign_entries = foreign.entries();
        let admission = self.admit(sections, &foreign_entries);
        faults.extend(admission.faults);
        let admitted = admission.admitted;

        let is_in_use = |key: Key| {
            admitted
                .iter()
                .any(|other| other.key == key && other.rank != Rank::Default)
        };
        foreign.read_for_keys(&is_in_use, &self.variables, self.lookups);

        let is_windowed = facts.is(Fact::Windowed) == Some(true);
        let mut policy = Policy::fold(admitted.clone(), &foreign, is_windowed);
        policy.refusals = admission.refusals;
        if policy.passthrough {
            return policy;
        }
        if policy.desktop {
            policy.exception =
                variants::desktop_exception(&admitted, &foreign, is_windowed).map(Box::new);
        }
        policy.numbering = Some((self.admit_for_numbering(facts, &foreign_entries), foreign));
        policy
    }

    /// Passes all that applies through the gate.
    fn admit(&self, sections: &[&Section], foreign: &[Entry]) -> Admission {
        let mut entries: Vec<&Entry> = self.defaults.iter().chain(&self.top_levels).collect();
        entries.extend(sections.iter().flat_map(|section| &section.entries));
        entries.extend(self.environment.iter().chain(foreign));
        gate::admit(&entries, &self.locks)
    }

    /// What plain `vkpick list` would have in the same surroundings.
    fn admit_for_numbering(&self, facts: &Facts, foreign: &[Entry]) -> Vec<Admitted> {
        let plain = facts.plain();
        let is_for_all = |section: &&Section| {
            !section.is_built_in() && section.condition.matches(&plain) == Matches::Yes
        };
        let general: Vec<&Section> = self.sections.iter().filter(is_for_all).collect();
        let mut admitted = self.admit(&general, foreign).admitted;
        admitted.retain(|other| variants::in_numbering(other));
        admitted
    }
}
