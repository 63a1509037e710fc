// The optimiser. A thread takes four parameters. Padding has no gradient, so it stays zero.

struct Finite {
    Span<float> values;
    Span<u32> has_failed;
};

KERNEL(check_finite, Finite) {
    const u64 at = 4 * thread_index();
    if (at >= a.values.length) return;
    // Zero times an infinity or a NaN is a NaN.
    if (total(a.values.get4(at) * 0.0f) != 0.0f) atomicOr(a.has_failed.at(0), 1u);
}

struct Step {
    Span<float> gradient, weights, average, mean, square;
    float mean_decay, square_decay, epsilon, size, unbias, shrink;
    // How far the running average moves toward the new weights.
    float pull;
};

KERNEL(adam_step, Step) {
    const u64 at = 4 * thread_index();
    if (at >= a.weights.length) return;
    const Quad gradient = a.gradient.get4(at);
    const Quad mean = a.mean.get4(at) * a.mean_decay + gradient * (1.0f - a.mean_decay);
    const Quad square = a.square.get4(at) * a.square_decay + gradient * (1.0f - a.square_decay) * gradient;
    Quad weights = a.weights.get4(at);
    EACH(i) weights[i] = weights[i] * a.shrink - a.size * mean[i] / (sqrtf(square[i]) * a.unbias + a.epsilon);
    a.mean.set4(at, mean);
    a.square.set4(at, square);
    a.weights.set4(at, weights);
    a.average.set4(at, a.average.get4(at) * (1.0f - a.pull) + weights * a.pull);
}
