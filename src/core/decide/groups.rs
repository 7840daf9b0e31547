//! Applies a decision to device groups.

pub struct Group<H> {
    /// The index of the system's group, or `None` for a device that was in none.
    pub source: Option<usize>,
    pub members: Vec<H>,
}

/// Puts each visible device in exactly one group. Members, and groups by their first member, keep
/// the order of `visible`. A partly hidden group shrinks, since any subset of a group is valid.
pub fn regroup<H: Copy + PartialEq>(visible: &[H], system: &[&[H]]) -> Vec<Group<H>> {
    let mut groups: Vec<Group<H>> = Vec::new();
    for device in visible {
        let source = system.iter().position(|members| members.contains(device));
        let known = groups
            .iter_mut()
            .find(|group| source.is_some() && group.source == source);
        if let Some(group) = known {
            group.members.push(*device);
        } else {
            groups.push(Group {
                source,
                members: vec![*device],
            });
        }
    }
    groups
}
