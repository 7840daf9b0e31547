//! The steps of a decision.

use std::cmp::Ordering;
use std::sync::Arc;

use super::duplicates::{same_gpu, suspects};
use super::order::{self, known_first};
use super::{Choice, Decision, Note, Reason, Verdict, allocation, foreign};
use crate::device::Device;
use crate::policy::{Key, OrderKey, Policy, Rule, Selector, Statement, Tier};

pub(super) struct Selection<'a, D> {
    policy: &'a Policy,
    devices: &'a [D],
    pub visible: Vec<usize>,
    verdicts: Vec<Verdict>,
    notes: Vec<Note>,
    /// The variable that asks for its device and no other.
    alone: Option<Arc<Statement>>,
    /// Whether something is preferred, but is not there.
    is_disappointed: bool,
}

impl<'a, D: Device> Selection<'a, D> {
    /// Everything visible, as the system gave it, by the rule of `key`.
    pub fn new(policy: &'a Policy, devices: &'a [D], key: Key) -> Self {
        let verdict = Verdict {
            hidden: None,
            rule: policy.statement(key),
            position: None,
            last_resort: None,
        };
        let verdicts = vec![verdict; devices.len()];
        Self {
            policy,
            devices,
            visible: (0..devices.len()).collect(),
            verdicts,
            notes: Vec::new(),
            alone: None,
            is_disappointed: false,
        }
    }

    pub fn hide_unreadable(&mut self, unreadable: &[bool]) {
        self.hide(
            Reason::Unreadable,
            &self.policy.statement(Key::Order),
            &|index| unreadable[index],
        );
    }

    /// Hides and sorts.
    pub fn rank(&mut self, positions: &[usize], is_windowed: bool) {
        let (policy, devices) = (self.policy, self.devices);
        let given = self.follow_scheduler();
        for choice in self.choices(&policy.deny, &[]) {
            self.hide(Reason::Denied, &choice.rule, &|index| {
                choice.entries.binary_search(&index).is_ok()
            });
        }
        for choice in self.choices(&policy.require, &[]) {
            self.hide(Reason::Unqualified, &choice.rule, &|index| {
                choice.entries.binary_search(&index).is_err()
            });
        }
        let only = self.choices(&policy.only, positions);
        let only_ranks = self.ranks(&only);
        if !only.is_empty() {
            self.hide(Reason::NotChosen, &policy.statement(Key::Only), &|index| {
                only_ranks[index].is_none()
            });
        }

        let mut launches = policy
            .foreign
            .launches
            .iter()
            .map(|launch| (launch, foreign::launch_choice(launch, devices)));
        let (launch, launched) = launches
            .find(|(_, choice)| self.survivors(choice).next().is_some())
            .unzip();
        self.alone = launch
            .filter(|launch| launch.alone)
            .map(|launch| launch.statement.clone());
        let prefer = match launched.filter(|_| policy.foreign.beats_prefer) {
            Some(choice) => vec![choice],
            None => self.choices(&policy.prefer, positions),
        };
        self.is_disappointed = !prefer.is_empty()
            && prefer
                .iter()
                .all(|choice| self.survivors(choice).next().is_none());
        if self.is_disappointed && policy.is_set_by_flag(Key::Prefer) && self.notes.is_empty() {
            self.notes
                .push(Note::NothingToPrefer(policy.statement(Key::Prefer)));
        }
        self.avoid(&mut only.iter().chain(&prefer));

        let (prefer_ranks, given_ranks) = (self.ranks(&prefer), self.ranks(&given));
        let wish = |index: usize| {
            [only_ranks[index], prefer_ranks[index], given_ranks[index]].map(known_first)
        };
        if policy.dedupe {
            self.dedupe(&|a, b| wish(a).cmp(&wish(b)));
        }
        // Where a built-in section shows the software device, it does so only as a fallback.
        let has_fallback = policy.avoid.is_empty() && policy.tier_of(Key::Avoid) == Tier::BuiltIn;
        let is_fallback = |index: usize| has_fallback && devices[index].is_software();
        order::sort(&mut self.visible, &|a, b| {
            let by_policy = || order::by_policy(policy, is_windowed, &devices[a], &devices[b]);
            wish(a)
                .cmp(&wish(b))
                .then_with(|| is_fallback(a).cmp(&is_fallback(b)))
                .then_with(by_policy)
        });
        for &index in &self.visible {
            let lists = [
                (&only, &only_ranks),
                (&prefer, &prefer_ranks),
                (&given, &given_ranks),
            ];
            if let Some(choice) = lists
                .iter()
                .find_map(|(choices, ranks)| choices.get(ranks[index]?))
            {
                self.verdicts[index].rule = choice.rule.clone();
            }
        }
    }

    /// The steps that come after positions are counted.
    pub fn narrow(&mut self) {
        let (policy, devices) = (self.policy, self.devices);
        if let Some(&first) = self
            .visible
            .first()
            .filter(|_| policy.insist && !self.is_disappointed)
        {
            let outranks = |index: usize| order::outranks(&devices[index], &devices[first]);
            self.hide(
                Reason::Outranks(first),
                &policy.statement(Key::Insist),
                &outranks,
            );
        }
        if let (true, Some(rank)) = (policy.spread, policy.foreign.rank) {
            self.spread(rank);
        }
        match self.alone.take().or(policy.foreign.force_default.clone()) {
            Some(rule) => self.limit(1, &rule),
            None => self.limit(policy.limit, &policy.statement(Key::Limit)),
        }
    }

    fn choices(&mut self, rules: &[Rule], positions: &[usize]) -> Vec<Choice> {
        rules
            .iter()
            .map(|rule| Choice {
                entries: self.matching(rule, positions),
                rule: rule.statement.clone(),
            })
            .collect()
    }

    fn matching(
        &mut self,
        Rule {
            selector,
            statement,
        }: &Rule,
        positions: &[usize],
    ) -> Vec<usize> {
        if selector.is_ambiguous(self.devices) {
            self.notes.push(Note::AmbiguousUuid(statement.clone()));
        }
        let Selector::Position(position) = selector else {
            return selector.select(self.devices);
        };
        if *position >= positions.len() {
            let (existing, visible) = (self.devices.len(), positions.len());
            self.notes.push(Note::NoSuchPosition {
                rule: statement.clone(),
                existing,
                visible,
            });
        }
        positions.get(*position).copied().into_iter().collect()
    }

    /// For each device, the first choice that matches it.
    fn ranks(&self, choices: &[Choice]) -> Vec<Option<usize>> {
        let mut ranks = vec![None; self.devices.len()];
        for (rank, choice) in choices.iter().enumerate().rev() {
            choice
                .entries
                .iter()
                .for_each(|index| ranks[*index] = Some(rank));
        }
        ranks
    }

    fn survivors(&self, choice: &Choice) -> impl Iterator<Item = usize> + Clone {
        choice
            .entries
            .iter()
            .copied()
            .filter(|index| self.verdicts[*index].hidden.is_none())
    }

    /// Hides the visible devices that `unwanted` picks; one that is hidden already keeps its reason.
    fn hide(&mut self, reason: Reason, rule: &Arc<Statement>, unwanted: &dyn Fn(usize) -> bool) {
        self.hide_each(&|index| unwanted(index).then(|| (reason, rule.clone())));
    }

    fn hide_each(&mut self, judge: &dyn Fn(usize) -> Option<(Reason, Arc<Statement>)>) {
        self.visible.retain(|index| {
            let Some((reason, rule)) = judge(*index) else {
                return true;
            };
            (self.verdicts[*index].hidden, self.verdicts[*index].rule) = (Some(reason), rule);
            false
        });
    }

    /// Gives the job's GPUs, in its runtimes' order.
    fn follow_scheduler(&mut self) -> Vec<Choice> {
        let (policy, devices) = (self.policy, self.devices);
        let mut given = Vec::new();
        for allocation in &policy.foreign.allocations {
            let Some((choices, lists)) = allocation::choices(allocation, devices, &mut self.notes)
            else {
                continue;
            };
            let ranks = self.ranks(&choices);
            let rule = |index: usize| {
                let own = lists
                    .iter()
                    .rfind(|list| list.runtime.vendor == devices[index].identity().vendor_id);
                own.unwrap_or(&lists[0]).statement.clone()
            };
            self.hide_each(&|index| {
                ranks[index]
                    .is_none()
                    .then(|| (Reason::LeftOutByScheduler, rule(index)))
            });
            given = choices;
        }
        given
    }

    /// A wish that matches nothing but avoided devices lifts `avoid` for them.
    fn avoid(&mut self, wishes: &mut dyn Iterator<Item = &Choice>) {
        let rules = self.choices(&self.policy.avoid, &[]);
        let avoided = self.ranks(&rules);
        let mut in_force = avoided.clone();
        for wish in wishes {
            if self.survivors(wish).all(|index| avoided[index].is_some()) {
                self.survivors(wish)
                    .for_each(|index| in_force[index] = None);
            }
        }
        let rule_for = |index: usize| in_force[index].map(|rank| rules[rank].rule.clone());
        if self.visible.iter().any(|index| avoided[*index].is_none()) {
            self.hide_each(&|index| Some((Reason::Avoided, rule_for(index)?)));
        } else {
            self.visible
                .iter()
                .for_each(|index| self.verdicts[*index].last_resort = rule_for(*index));
        }
    }

    fn dedupe(&mut self, by_wish: &dyn Fn(usize, usize) -> Ordering) {
        let (policy, devices) = (self.policy, self.devices);
        let mut namesakes = suspects(devices, &self.visible);
        for (entry, others) in namesakes.iter_mut().enumerate() {
            others.retain(|other| same_gpu(&devices[entry], &devices[*other]));
        }
        let mut contenders: Vec<usize> = (0..devices.len())
            .filter(|at| !namesakes[*at].is_empty())
            .collect();
        order::sort(&mut contenders, &|first, second| {
            let (a, b) = (&devices[first], &devices[second]);
            by_wish(first, second)
                .then_with(|| order::by_key(policy, OrderKey::Driver, a, b))
                .then_with(|| a.driver_id().cmp(&b.driver_id()))
                .then_with(|| {
                    b.identity()
                        .driver_version
                        .cmp(&a.identity().driver_version)
                })
                .then_with(|| order::by_place(a, b))
        });
        let mut stand_in: Vec<Option<usize>> = vec![None; devices.len()];
        for entry in contenders {
            if stand_in[entry].is_none() {
                namesakes[entry]
                    .iter()
                    .for_each(|other| _ = stand_in[*other].get_or_insert(entry));
            }
        }
        let rule = policy.statement(Key::Dedupe);
        self.hide_each(&|index| Some((Reason::Duplicate(stand_in[index]?), rule.clone())));
    }

    /// Rotates the devices of the first one's type among their places.
    fn spread(&mut self, rank: usize) {
        let class = |index: usize| order::class(&self.devices[index]);
        let before = self.visible.clone();
        let places: Vec<usize> = (0..before.len())
            .filter(|place| class(before[*place]) == class(before[0]))
            .collect();
        for (nth, place) in places.iter().enumerate() {
            self.visible[*place] = before[places[(nth + rank % places.len()) % places.len()]];
        }
    }

    fn limit(&mut self, limit: usize, rule: &Arc<Statement>) {
        if limit > 0 && limit < self.visible.len() {
            let mut is_kept = vec![false; self.devices.len()];
            self.visible[..limit]
                .iter()
                .for_each(|index| is_kept[*index] = true);
            self.hide(Reason::OverLimit, rule, &|index| !is_kept[index]);
        }
    }

    pub fn finish(self) -> Decision {
        Decision {
            visible: self.visible,
            verdicts: self.verdicts,
            notes: self.notes,
        }
    }
}
