//! Going back from only some of a question's negatives.
//!
//! Most negatives have next to no gradient, yet going back from one costs as much as from any other. So the small
//! gradients are drawn in proportion to their size and scaled up, which leaves each one's expected value as it was.

/// The size from which a gradient is sure to be among the `count` that are kept. None if all can be.
fn sure_size(gradients: &[f32], count: usize) -> Option<f64> {
    let mut sizes: Vec<f64> =
        gradients.iter().map(|&value| f64::from(value.abs())).filter(|&size| size > 0.0).collect();
    if sizes.len() <= count {
        return None;
    }
    sizes.sort_unstable_by(f64::total_cmp);
    // The largest are kept for sure, until the places that are left can be shared out in proportion.
    let mut total = 0.0;
    let totals = sizes.iter().map(|size| {
        total += size;
        total
    });
    let totals: Vec<f64> = totals.collect();
    let shares = sizes.iter().zip(totals).rev().zip((1..=count).rev());
    shares
        .map(|((&largest, total), places)| (largest, total / places as f64))
        .find(|(largest, share)| largest <= share)
        .map(|(_, share)| share)
}

/// Leaves `count` of the gradients, and makes the others zero. `offset` is a uniform draw between 0 and 1. The chosen
/// ones are spread evenly over the list, so each stratum of negatives keeps its part.
pub(super) fn thin(gradients: &mut [f32], count: usize, offset: f64) {
    let Some(sure) = sure_size(gradients, count) else { return };
    let mut credit = offset;
    for gradient in gradients.iter_mut().filter(|gradient| f64::from(gradient.abs()) < sure) {
        credit += f64::from(gradient.abs()) / sure;
        *gradient = if credit >= 1.0 { (sure as f32).copysign(*gradient) } else { 0.0 };
        credit = credit.fract();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRADIENTS: [f32; 9] = [0.02, 5.0, 0.0, -0.3, 0.1, 0.4, 0.001, 2.0, 0.2];

    #[test]
    fn thinning_keeps_the_count_the_largest_gradients_and_every_mean() {
        const DRAWS: usize = 2000;
        let mut means = [0.0; GRADIENTS.len()];
        for draw in 0..DRAWS {
            let mut gradients = GRADIENTS;
            thin(&mut gradients, 4, (draw as f64 + 0.5) / DRAWS as f64);
            assert_eq!(gradients.iter().filter(|&&value| value != 0.0).count(), 4);
            assert_eq!([gradients[1], gradients[7]], [5.0, 2.0]);
            means.iter_mut().zip(gradients).for_each(|(mean, value)| *mean += f64::from(value) / DRAWS as f64);
        }
        assert!(means.iter().zip(GRADIENTS).all(|(mean, value)| (mean - f64::from(value)).abs() < 1e-3), "{means:?}");
    }

    #[test]
    fn enough_places_change_nothing_and_a_nan_stays() {
        let mut gradients = GRADIENTS;
        thin(&mut gradients, 8, 0.5);
        assert_eq!(gradients, GRADIENTS);
        gradients[0] = f32::NAN;
        thin(&mut gradients, 2, 0.5);
        assert!(gradients[0].is_nan());
    }
}
