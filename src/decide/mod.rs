//! Decides which devices a program sees, and in which order.

#![forbid(unsafe_code)]

mod duplicates;
mod foreign;
pub mod groups;
mod order;
mod verdict;

use std::sync::Arc;

use crate::device::Device;
use crate::policy::foreign::Launch;
use crate::policy::{OrderKey, Policy, Rule, Selector, Source, Statement};
pub use duplicates::same_gpu;
use order::known_first;
pub use verdict::{Decision, Note, Reason, Verdict};

/// A rule, and the devices that it matches.
struct Choice {
    entries: Vec<usize>,
    rule: Arc<Statement>,
}

/// `VKPICK_ONLY` and `VKPICK_PREFER` may hold positions, which are places in the list that the
/// rest of the policy gives. So where either is set, that list is made first.
pub fn decide<D: Device>(policy: &Policy, devices: &[D]) -> Decision {
    if policy.passthrough {
        return Selection::new(policy, devices, "passthrough").finish_as_is();
    }
    let mut selection = Selection::new(policy, devices, "order");
    let mut launch = selection.run(&policy.saved_only, &policy.saved_prefer, true, &[]);
    let positions = selection.visible.clone();
    let overridden = |key| policy.statement(key).is_from_variable();
    if overridden("only") || overridden("prefer") {
        selection = Selection::new(policy, devices, "order");
        launch = selection.run(&policy.only, &policy.prefer, !overridden("prefer"), &positions);
    }
    if let (true, Some(rank)) = (policy.spread, policy.foreign.rank) {
        selection.spread(rank);
    }
    let alone = launch.filter(|launch| launch.alone).map(|launch| &launch.statement);
    match alone.or(policy.foreign.force_default.as_ref()).filter(|_| !overridden("limit")) {
        _ if policy.foreign.is_filtered_later => {}
        Some(rule) => selection.limit(1, rule),
        None => selection.limit(policy.limit, &policy.statement("limit")),
    }
    selection.finish(&positions)
}

/// The user's rules that match no device: often a name that a driver update changed.
pub fn unmatched_rules<'a>(policy: &'a Policy, devices: &[impl Device]) -> Vec<&'a Statement> {
    let rules = [&policy.deny, &policy.only, &policy.avoid, &policy.prefer].into_iter().flatten();
    rules
        .filter(|rule| rule.statement.origin.source != Source::BuiltIn)
        .filter(|rule| {
            !matches!(rule.selector, Selector::Position(_)) && rule.selector.select(devices).is_empty()
        })
        .map(|rule| &*rule.statement)
        .collect()
}

struct Selection<'a, D> {
    policy: &'a Policy,
    devices: &'a [D],
    visible: Vec<usize>,
    verdicts: Vec<Verdict>,
    notes: Vec<Note>,
}

impl<'a, D: Device> Selection<'a, D> {
    /// Everything visible, as the system gave it, by the rule of `key`.
    fn new(policy: &'a Policy, devices: &'a [D], key: &str) -> Self {
        let verdict =
            Verdict { hidden: None, rule: policy.statement(key), position: None, last_resort: None };
        let verdicts = vec![verdict; devices.len()];
        Self { policy, devices, visible: (0..devices.len()).collect(), verdicts, notes: Vec::new() }
    }

    /// Hides and sorts. Returns the choice of another tool's variable, if one matched.
    fn run(
        &mut self,
        only: &[Rule],
        prefer: &[Rule],
        obey_launch: bool,
        positions: &[usize],
    ) -> Option<&'a Launch> {
        let (policy, devices) = (self.policy, self.devices);
        let cuda = self.follow_cuda();
        for choice in self.choices(&policy.deny, &[]) {
            self.hide(Reason::Denied, &choice.rule, &|index| choice.entries.contains(&index));
        }
        for choice in self.choices(&policy.require, &[]) {
            self.hide(Reason::Unqualified, &choice.rule, &|index| !choice.entries.contains(&index));
        }
        let only = self.choices(only, positions);
        let only_ranks = self.ranks(&only);
        if !only.is_empty() {
            self.hide(Reason::NotChosen, &policy.statement("only"), &|index| only_ranks[index].is_none());
        }

        let mut launches =
            policy.foreign.launches.iter().map(|launch| (launch, foreign::launch_choice(launch, devices)));
        let (launch, launched) = launches.find(|(_, choice)| self.survivors(choice).next().is_some()).unzip();
        let prefer = match launched.filter(|_| obey_launch) {
            Some(choice) => vec![choice],
            None => self.choices(prefer, positions),
        };
        let may_thin_out = !policy.foreign.is_filtered_later;
        if may_thin_out {
            self.avoid(&mut only.iter().chain(&prefer));
        }

        let (prefer_ranks, cuda_ranks) = (self.ranks(&prefer), self.ranks(&cuda));
        let wish =
            |index: usize| [only_ranks[index], prefer_ranks[index], cuda_ranks[index]].map(known_first);
        if policy.dedupe && may_thin_out {
            self.dedupe(&|a, b| wish(a).cmp(&wish(b)));
        }
        order::sort(&mut self.visible, &|a, b| {
            wish(a).cmp(&wish(b)).then_with(|| order::by_policy(policy, &devices[a], &devices[b]))
        });
        for &index in &self.visible {
            let lists = [(&only, &only_ranks), (&prefer, &prefer_ranks), (&cuda, &cuda_ranks)];
            if let Some(choice) = lists.iter().find_map(|(choices, ranks)| choices.get(ranks[index]?)) {
                self.verdicts[index].rule = choice.rule.clone();
            }
        }
        launch
    }

    fn choices(&mut self, rules: &[Rule], positions: &[usize]) -> Vec<Choice> {
        rules
            .iter()
            .map(|rule| Choice { entries: self.matching(rule, positions), rule: rule.statement.clone() })
            .collect()
    }

    fn matching(&mut self, Rule { selector, statement }: &Rule, positions: &[usize]) -> Vec<usize> {
        if selector.is_ambiguous(self.devices) {
            self.notes.push(Note::AmbiguousUuid(statement.clone()));
        }
        let Selector::Position(position) = selector else { return selector.select(self.devices) };
        if *position >= positions.len() {
            let (existing, visible) = (self.devices.len(), positions.len());
            self.notes.push(Note::NoSuchPosition { rule: statement.clone(), existing, visible });
        }
        positions.get(*position).copied().into_iter().collect()
    }

    /// For each device, the first choice that matches it.
    fn ranks(&self, choices: &[Choice]) -> Vec<Option<usize>> {
        let mut ranks = vec![None; self.devices.len()];
        for (rank, choice) in choices.iter().enumerate().rev() {
            choice.entries.iter().for_each(|index| ranks[*index] = Some(rank));
        }
        ranks
    }

    fn survivors(&self, choice: &Choice) -> impl Iterator<Item = usize> + Clone {
        choice.entries.iter().copied().filter(|index| self.verdicts[*index].hidden.is_none())
    }

    /// Hides the visible devices that `unwanted` picks; one that is hidden already keeps its reason.
    fn hide(&mut self, reason: Reason, rule: &Arc<Statement>, unwanted: &dyn Fn(usize) -> bool) {
        for index in self.visible.extract_if(.., |index| unwanted(*index)) {
            self.verdicts[index].hidden = Some(reason);
            self.verdicts[index].rule = rule.clone();
        }
    }

    fn follow_cuda(&mut self) -> Vec<Choice> {
        let Some(list) = self.policy.foreign.cuda.as_ref().filter(|_| self.policy.follow_cuda) else {
            return Vec::new();
        };
        let Some(choices) = foreign::cuda_choices(list, self.devices, &mut self.notes) else {
            return Vec::new();
        };
        let ranks = self.ranks(&choices);
        self.hide(Reason::LeftOutByCuda, &list.statement, &|index| ranks[index].is_none());
        choices
    }

    /// A wish that matches nothing but avoided devices lifts `avoid` for them.
    fn avoid(&mut self, wishes: &mut dyn Iterator<Item = &Choice>) {
        let rules = self.choices(&self.policy.avoid, &[]);
        let avoided = self.ranks(&rules);
        let mut in_force = avoided.clone();
        for wish in wishes {
            if self.survivors(wish).all(|index| avoided[index].is_some()) {
                self.survivors(wish).for_each(|index| in_force[index] = None);
            }
        }
        let another_is_left = self.visible.iter().any(|index| avoided[*index].is_none());
        for index in self.visible.clone() {
            let Some(Choice { rule, .. }) = in_force[index].map(|rank| &rules[rank]) else { continue };
            if another_is_left {
                self.hide(Reason::Avoided, rule, &|other| other == index);
            } else {
                self.verdicts[index].last_resort = Some(rule.clone());
            }
        }
    }

    fn dedupe(&mut self, by_wish: &dyn Fn(usize, usize) -> std::cmp::Ordering) {
        let (policy, devices) = (self.policy, self.devices);
        let has_duplicate =
            |a: &usize| self.visible.iter().any(|b| a != b && same_gpu(&devices[*a], &devices[*b]));
        let mut contenders: Vec<usize> = self.visible.iter().copied().filter(has_duplicate).collect();
        order::sort(&mut contenders, &|first, second| {
            let (a, b) = (&devices[first], &devices[second]);
            by_wish(first, second)
                .then_with(|| order::by_key(policy, OrderKey::Driver, a, b))
                .then_with(|| a.driver_id().cmp(&b.driver_id()))
                .then_with(|| b.identity().driver_version.cmp(&a.identity().driver_version))
                .then_with(|| order::by_place(a, b))
        });
        let mut kept: Vec<usize> = Vec::new();
        for entry in contenders {
            match kept.iter().find(|known| same_gpu(&devices[**known], &devices[entry])) {
                Some(known) => {
                    self.hide(Reason::Duplicate(*known), &policy.statement("dedupe"), &|index| index == entry)
                }
                None => kept.push(entry),
            }
        }
    }

    /// Rotates the devices of the first one's type among their places.
    fn spread(&mut self, rank: usize) {
        let class = |index: usize| order::class(&self.devices[index]);
        let before = self.visible.clone();
        let places: Vec<usize> =
            (0..before.len()).filter(|place| class(before[*place]) == class(before[0])).collect();
        for (nth, place) in places.iter().enumerate() {
            self.visible[*place] = before[places[(nth + rank % places.len()) % places.len()]];
        }
    }

    fn limit(&mut self, limit: usize, rule: &Arc<Statement>) {
        if limit > 0 && limit < self.visible.len() {
            let beyond = self.visible[limit..].to_vec();
            self.hide(Reason::OverLimit, rule, &|index| beyond.contains(&index));
        }
    }

    fn finish_as_is(self) -> Decision {
        let positions = self.visible.clone();
        self.finish(&positions)
    }

    fn finish(mut self, positions: &[usize]) -> Decision {
        for (position, index) in positions.iter().enumerate() {
            self.verdicts[*index].position = Some(position);
        }
        Decision { visible: self.visible, verdicts: self.verdicts, notes: self.notes }
    }
}
