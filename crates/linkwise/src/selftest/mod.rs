//! Checks a device's arithmetic against values that PyTorch computed in double precision, which the binary carries.

mod stored;

use std::sync::Mutex;

use serde::Serialize;

use stored::{Case, Stored, sketch};

use crate::model::Device;
use crate::parameters::Gradient;
use crate::train::{Control, LossKind, Start, Trainer};
use crate::{Dataset, Error, Gpu, GpuError, Isa, Result, Settings};

const SCORE_TOLERANCE: f64 = 1e-4;
/// Rounding may tip a ReLU or a maximum, which moves a gradient far more than a score.
const GRADIENT_TOLERANCE: f64 = 2e-3;
/// Adam gives a step of full size even to a gradient that is nothing but rounding.
const STEP_TOLERANCE: f64 = 2e-2;
const STEPS: u64 = 5;

/// One comparison.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// The model.
    pub case: String,
    /// What was compared.
    pub what: &'static str,
    /// The norm of the difference over the norm of what was expected; for gradients, that of the worst tensor.
    pub error: f64,
    /// The largest error that passes.
    pub tolerance: f64,
    /// Whether it passed, which a NaN does not.
    pub passed: bool,
}

impl Check {
    fn new(case: &str, what: &'static str, error: f64, tolerance: f64) -> Self {
        Self { case: case.to_owned(), what, error, tolerance, passed: error <= tolerance }
    }
}

fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    let difference: f64 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    let error = (difference / expected.iter().map(|value| value * value).sum::<f64>()).sqrt();
    if error.is_nan() { f64::INFINITY } else { error }
}

fn compare(stored: &Stored, case: &Case, name: &str, device: Device) -> Result<Vec<Check>> {
    let (graph, batch) = (stored.graph(), stored.batch(case));
    let model = case.model(&graph)?.on(device);
    let (mut predictor, mut gradient) = (model.prepare(&graph)?, Gradient::zeros(model.parameters()));
    let queries: Vec<_> = batch.questions.iter().map(|question| question.query).collect();
    let ranked = Mutex::new(vec![Vec::new(); queries.len()]);
    predictor.rank(&queries, &|index, scores| ranked.lock().expect("no visitor panics")[index] = scores.to_vec())?;
    let ranked = ranked.into_inner().expect("no visitor panics").concat();
    let scored = predictor.answer(&batch.questions)?.concat();
    let loss = model.learner(&graph)?.gradient(model.parameters(), &batch, &mut gradient)?;
    let score_errors = [
        relative_error(&sketch(&ranked), &case.ranked),
        relative_error(&sketch(&scored), &case.scored),
        relative_error(&[f64::from(loss)], &[case.loss]),
    ];
    let tensors = model.parameters().tensors().iter();
    let gradient_errors =
        tensors.map(|one| relative_error(&sketch(&gradient[one.span]), &case.tensors[&one.name].gradient));
    Ok(vec![
        Check::new(name, "scores", score_errors.into_iter().fold(0.0, f64::max), SCORE_TOLERANCE),
        Check::new(name, "gradients", gradient_errors.fold(0.0, f64::max), GRADIENT_TOLERANCE),
    ])
}

/// With no more memory than it must have, so that the work is cut into the smallest parts.
fn compare_in_parts(stored: &Stored, case: &Case, gpu: Gpu) -> Result<Vec<Check>> {
    let mut limit = 0;
    loop {
        match compare(stored, case, &format!("{}, in parts", case.name), Device::Cuda(gpu.with_memory_limit(limit))) {
            Err(Error::Gpu(GpuError::Memory { needed, .. })) if needed > limit => limit = needed,
            outcome => return outcome,
        }
    }
}

/// A few whole steps, against the same on the CPU without SIMD.
fn compare_training(stored: &Stored, device: Device) -> Result<Check> {
    let (data, case) = (Dataset::new(stored.graph(), vec![], vec![]), &stored.cases[1]);
    let start = case.model(&data.train)?;
    let settings = Settings {
        loss: Some(LossKind::Adversarial),
        max_steps: Some(STEPS),
        batch_size: Some(4),
        negatives: Some(8),
        validation_triples: Some(0),
        ..Settings::default()
    };
    let change = |device| {
        let trainer =
            Trainer::on(device, std::slice::from_ref(&data), &settings, Start::From(Box::new(start.clone())))?;
        let model = trainer.run(None, &mut |_| Control::Continue)?.model;
        let pairs = model.parameters().values().iter().zip(start.parameters().values());
        Ok::<_, Error>(Vec::from_iter(pairs.map(|(after, before)| f64::from(after - before))))
    };
    let plain = Device::Cpu(Isa::available().pop().expect("plain code runs anywhere"));
    Ok(Check::new(&case.name, "training steps", relative_error(&change(device)?, &change(plain)?), STEP_TOLERANCE))
}

/// Runs NBFNet with each of its options, and ULTRA, on a small graph with a hub and hidden edges.
pub fn selftest(device: Device) -> Result<Vec<Check>> {
    let device = if let Device::Cuda(gpu) = device { Device::Cuda(gpu.with_poison()) } else { device };
    let (stored, mut checks) = (Stored::read(), Vec::new());
    for case in &stored.cases {
        checks.extend(compare(&stored, case, &case.name, device)?);
        if let Device::Cuda(gpu) = device
            && case.in_parts
        {
            checks.extend(compare_in_parts(&stored, case, gpu)?);
        }
    }
    checks.push(compare_training(&stored, device)?);
    Ok(checks)
}
