//! A blend's members, as `train` and `info` show them.

use linkwise::model::blend::{Blend, Member, Role};

use crate::output::table;

/// The names of those that have a weight, with a remark on any that have none for the entities of training.
pub fn kept_members(blend: &Blend) -> String {
    let described = |member: &Member| {
        let remark = if member.weight > 0.0 { "" } else { " (only for new entities)" };
        format!("{}{remark}", member.architecture.name())
    };
    blend.members.iter().filter(|member| member.is_kept()).map(described).collect::<Vec<_>>().join(", ")
}

pub fn members_table(blend: &Blend) -> String {
    let has_vectors = blend.members.iter().any(|member| member.role == Role::Vectors && member.is_kept());
    let has_unlinked = blend.members.iter().any(|member| member.weight_without_edges > 0.0);
    let weight = |weight: f32| if weight > 0.0 { format!("{weight:.3}") } else { "-".to_owned() };
    let row = |member: &Member| {
        let mut cells = vec![
            member.architecture.name().to_owned(),
            member.role.name().to_owned(),
            format!("{:.4}", member.validation),
            if member.is_kept() { weight(member.weight) } else { "dropped".to_owned() },
        ];
        cells.extend(has_vectors.then(|| weight(member.weight_without_vectors)));
        cells.extend(has_unlinked.then(|| weight(member.weight_without_edges)));
        cells
    };
    let mut header = vec!["member", "knows", "validation MRR alone", "weight"];
    header.extend(has_vectors.then_some("weight for other entities"));
    header.extend(has_unlinked.then_some("without edges"));
    table(&header, blend.members.iter().map(row), |column| column > 1)
}
