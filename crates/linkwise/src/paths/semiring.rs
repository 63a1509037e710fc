//! The algebra of a path problem.

/// How values combine along a walk and across walks.
///
/// `add` must be associative and commutative, and `multiply` associative and distributive over `add`.
pub trait Semiring {
    /// What a walk is worth.
    type Value: Copy + PartialEq;
    /// The value of having no walk, which `add` ignores.
    const ZERO: Self::Value;
    /// The value of the walk without edges, which `multiply` ignores.
    const ONE: Self::Value;
    /// Whether `add` always returns one of its two arguments. The solver then also finds the best paths.
    const SELECTS: bool = false;

    /// ⊕: joins the values of different walks.
    fn add(a: Self::Value, b: Self::Value) -> Self::Value;

    /// ⊗: extends a walk by an edge.
    fn multiply(walk: Self::Value, edge: Self::Value) -> Self::Value;

    /// Whether adding `change` to `total` is too little to pass on. Sums over endless walks need a tolerance here.
    fn is_negligible(change: Self::Value, total: Self::Value) -> bool {
        Self::add(total, change) == total
    }
}

/// (+, ×) over numbers that are not negative: Katz and PageRank.
pub struct SumProduct;

/// Each entity's error is at most this share of its own value, times the mean length of the walks to it.
const TOLERANCE: f64 = 1e-10;

impl Semiring for SumProduct {
    type Value = f64;
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;

    fn add(a: f64, b: f64) -> f64 {
        a + b
    }

    fn multiply(walk: f64, edge: f64) -> f64 {
        walk * edge
    }

    /// A total that has overflowed takes nothing more, so a sum that diverges comes to an end.
    fn is_negligible(change: f64, total: f64) -> bool {
        change <= TOLERANCE * total || !total.is_finite()
    }
}

macro_rules! selective {
    ($(#[$doc:meta])* $name:ident, zero: $zero:expr, one: $one:expr, as_good: $as_good:tt, multiply: $multiply:expr) => {
        $(#[$doc])*
        pub struct $name;

        impl Semiring for $name {
            type Value = f64;
            const ZERO: f64 = $zero;
            const ONE: f64 = $one;
            const SELECTS: bool = true;

            fn add(a: f64, b: f64) -> f64 {
                if a $as_good b { a } else { b }
            }

            fn multiply(walk: f64, edge: f64) -> f64 {
                $multiply(walk, edge)
            }

            fn is_negligible(change: f64, total: f64) -> bool {
                total $as_good change
            }
        }
    };
}

selective! {
    /// (min, +): shortest paths.
    MinPlus, zero: f64::INFINITY, one: 0.0, as_good: <=, multiply: std::ops::Add::add
}
selective! {
    /// (max, min): widest paths.
    MaxMin, zero: f64::NEG_INFINITY, one: f64::INFINITY, as_good: >=, multiply: f64::min
}
selective! {
    /// (max, ×) over numbers from 0 to 1: most reliable paths.
    MaxProduct, zero: 0.0, one: 1.0, as_good: >=, multiply: std::ops::Mul::mul
}
