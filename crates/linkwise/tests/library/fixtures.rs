//! Files of cases that PyTorch has computed, checked at every SIMD level of this CPU.

use linkwise::model::Question;
use linkwise::{EntityId, Isa, Kind, Query, RelationId, Side, Triple};
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::*;

pub fn field<T: DeserializeOwned>(object: &Value, name: &str) -> T {
    T::deserialize(&object[name]).unwrap()
}

pub fn triples(about: &Value, name: &str) -> Vec<Triple> {
    field::<Vec<[u32; 3]>>(about, name).into_iter().map(|[h, r, t]| triple(h, r, t)).collect()
}

pub fn questions(about: &Value) -> Vec<Question> {
    let question = |row: &Vec<u32>| {
        let kind = Kind::new(RelationId(row[1] % 2), Side::BOTH[row[1] as usize / 2]);
        let candidates = row[2..].iter().map(|&id| EntityId(id)).collect();
        Question { query: Query { source: EntityId(row[0]), kind }, candidates }
    };
    field::<Vec<Vec<u32>>>(about, "questions").iter().map(question).collect()
}

/// One case, on one instruction set.
pub struct Fixture<'a> {
    /// What all cases share.
    pub about: &'a Value,
    pub case: &'a Value,
    pub isa: Isa,
    file: &'a SafeTensors<'a>,
    number: usize,
}

impl Fixture<'_> {
    pub fn floats(&self, name: &str) -> Vec<f32> {
        bytemuck::pod_collect_to_vec(self.file.tensor(&format!("{}.{name}", self.number)).unwrap().data())
    }

    pub fn assert_close(&self, found: &[f32], name: &str) {
        let error = relative_error(found, &Vec::from_iter(self.floats(name).into_iter().map(f64::from)));
        assert!(error < 1e-4, "{name} is off by {error} with {} in {}", self.isa.name(), self.case);
    }
}

pub fn check_all(bytes: &[u8], cases: usize, check: fn(&Fixture)) {
    let metadata = SafeTensors::read_metadata(bytes).unwrap().1.metadata().clone().unwrap();
    let (about, file): (&Value, _) =
        (&serde_json::from_str(&metadata["about"]).unwrap(), &SafeTensors::deserialize(bytes).unwrap());
    assert_eq!(about["cases"].as_array().unwrap().len(), cases);
    for (isa, threads) in Isa::available().into_iter().flat_map(|isa| [(isa, 1), (isa, 3)]) {
        let fixture = |number| Fixture { about, case: &about["cases"][number], isa, file, number };
        on_threads(threads, || (0..cases).for_each(|number| check(&fixture(number))));
    }
}
