//! A run seen from outside: its epochs, its log, and gradients that come from workers.

use std::sync::{Arc, Mutex};

use linkwise::model::{Device, ModelKind};
use linkwise::train::{Control, Ending, Event, Share, Start, Trainer, Worker};
use linkwise::{Error, Settings};
use serde_json::Value;

use crate::support::*;
use crate::training::quick;

#[test]
fn an_epoch_is_told_after_its_validation_and_can_end_the_run() {
    let settings = Settings { epochs: Some(9.0), validate_every: Some(1), patience: Some(999), ..quick() };
    let trainer = Trainer::new(&[planted_rule(20, 0)], &settings, Start::Fresh).unwrap();
    let (mut validated, mut epochs) = (0, Vec::new());
    let mut observer = |event: Event| {
        match event {
            Event::Validated(at) => validated = at.step,
            Event::EpochEnded(at) => epochs.push((at.epoch, at.step == validated)),
            _ => {}
        }
        if epochs.len() == 2 { Control::Finish } else { Control::Continue }
    };
    let trained = trainer.run(None, &mut observer).unwrap();
    assert_eq!((trained.ending, trained.progress.epoch), (Ending::Asked, 2.0));
    assert_eq!(epochs, [(1.0, true), (2.0, true)]);
}

#[test]
fn the_log_keeps_every_run_and_is_never_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let [log, model] = ["run.jsonl", "run.model"].map(|name| folder.path().join(name));
    let settings = Settings { epochs: Some(2.0), validate_every: Some(9999), ..quick() };
    for _ in 0..2 {
        let mut trainer = Trainer::new(&[planted_rule(50, 0)], &settings, Start::Fresh).unwrap();
        assert!(matches!(trainer.log_to(&model, Some(&model), []), Err(Error::Settings(_))));
        trainer.log_to(&log, Some(&model), []).unwrap();
        trainer.run(Some(&model), &mut |_| Control::Continue).unwrap();
    }
    let text = std::fs::read_to_string(&log).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events: Vec<_> = lines.iter().map(|line| line["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["start", "epoch", "epoch", "validation", "end"].repeat(2));
    assert_eq!(lines[0]["settings"]["dim"], 16);
    assert_eq!(lines[4]["validation"]["mrr"], lines[3]["validation"]);
}

#[test]
fn workers_that_are_replaced_at_every_step_give_the_weights_of_one_process() {
    let data = Arc::new([planted_rule(60, 0)]);
    for model in [ModelKind::Nbfnet, ModelKind::Nodepiece, ModelKind::Complex, ModelKind::Drum] {
        let settings = Settings { model: Some(model), dim: Some(8), max_steps: Some(5), ..Settings::default() };
        let trainer = || Trainer::new(&*data, &settings, Start::Fresh).unwrap();
        let (mut spread, steps) = (trainer(), Arc::new(Mutex::new(0)));
        let (data, settled, start, counter) =
            (data.clone(), spread.settings().clone(), spread.averaged(), steps.clone());
        spread.spread_over(Box::new(move |message| {
            *counter.lock().unwrap() += 1;
            let worker = || Worker::new(Device::default(), &*data, &settled, start.clone());
            (0..3).map(|index| worker()?.work(&message, Share { index, of: 3 })).collect()
        }));
        let [alone, spread] = [trainer(), spread].map(|trainer| trainer.run(None, &mut |_| Control::Continue).unwrap());
        let expected: Vec<f64> = alone.model.parameters().values().iter().map(|&value| value.into()).collect();
        let error = relative_error(spread.model.parameters().values(), &expected);
        assert!(error < 5e-3 && *steps.lock().unwrap() == 5, "{model}: {error}");
        assert!((alone.progress.loss.unwrap() / spread.progress.loss.unwrap() - 1.0).abs() < 1e-4, "{model}");
    }
}
